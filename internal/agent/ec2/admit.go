package ec2

import (
	"context"
	"crypto/tls"
	"log"
	"net"
	"net/http"
	"time"

	"slipway/internal/aws/join"
	"slipway/internal/kube"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/sys/retry"
)

// admitWorkers serves the join service.
func (i *Instance) admitWorkers(ctx context.Context, identity protocol.Identity, admin *kube.Client, inForce func() *revision.Revision) {
	for ctx.Err() == nil {
		log.Printf("admitting workers: %v", i.serveJoins(ctx, identity, admin, inForce))
		retry.Sleep(ctx, time.Second)
	}
}

func (i *Instance) serveJoins(ctx context.Context, identity protocol.Identity, admin *kube.Client, inForce func() *revision.Revision) error {
	bootStore, cfg, err := i.connect(ctx)
	if err != nil {
		return err
	}
	dir := i.root.PKI()
	service := &join.Service{
		Cluster:      identity.Cluster,
		ClusterUID:   identity.ClusterUID,
		Region:       cfg.Region,
		Keys:         dir.Keys,
		AWS:          join.NewAWS(cfg),
		Boot:         bootStore.Boot,
		Nodes:        admin.Core.Nodes(),
		ControlPlane: i.root.ControlPlane,
		Lifetime:     func() time.Duration { return inForce().Certificates.Lifetime },
	}
	server := &http.Server{Addr: net.JoinHostPort(identity.Address, protocol.JoinPort), Handler: service.Handler(), ReadTimeout: 10 * time.Second,
		TLSConfig: &tls.Config{MinVersion: tls.VersionTLS13, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			certificate, err := tls.LoadX509KeyPair(dir.Path("apiserver.crt"), dir.Path("apiserver.key"))
			return &certificate, err
		}}}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	return server.ListenAndServeTLS("", "")
}
