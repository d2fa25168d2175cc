package agent

import (
	"context"
	"crypto/tls"
	"log"
	"net"
	"net/http"
	"time"

	"slipway/internal/agent/host"
	"slipway/internal/aws/join"
	"slipway/internal/kube"
	"slipway/internal/node/protocol"
	"slipway/internal/sys/retry"
)

// admitWorkers serves the join service, on EC2.
func (a *Agent) admitWorkers(ctx context.Context, admin *kube.Client) {
	for a.bootConfig != nil && ctx.Err() == nil {
		log.Printf("admitting workers: %v", a.serveJoins(ctx, admin))
		retry.Sleep(ctx, time.Second)
	}
}

func (a *Agent) serveJoins(ctx context.Context, admin *kube.Client) error {
	store, cfg, err := a.bootConfig.open(ctx)
	if err != nil {
		return err
	}
	identity := a.machine.Identity
	service := &join.Service{Cluster: identity.Cluster, ClusterUID: identity.ClusterUID, Region: cfg.Region, Keys: host.PKI.Keys,
		AWS: join.NewAWS(cfg), Boot: store.Boot, Nodes: admin.Core.Nodes(), ControlPlane: host.ControlPlane,
		Lifetime: func() time.Duration { return a.revision.Load().Certificates.Lifetime }}
	server := &http.Server{Addr: net.JoinHostPort(identity.Address, protocol.JoinPort), Handler: service.Handler(), ReadTimeout: 10 * time.Second,
		TLSConfig: &tls.Config{MinVersion: tls.VersionTLS13, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			certificate, err := tls.LoadX509KeyPair(host.PKI.Path("apiserver.crt"), host.PKI.Path("apiserver.key"))
			return &certificate, err
		}}}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	return server.ListenAndServeTLS("", "")
}
