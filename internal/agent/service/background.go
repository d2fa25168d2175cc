package service

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"time"

	"slipway/internal/agent/backups"
	"slipway/internal/agent/netpolicy"
	"slipway/internal/agent/workload"
	"slipway/internal/backup"
	"slipway/internal/kube"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/sys/retry"
)

func (s *service) startBackgroundWork(ctx context.Context, client *kube.Client) {
	isControlPlane := s.Identity.Pool == revision.ControlPlanePool
	if s.Cloud != nil && !isControlPlane {
		s.Cloud.StartOnWorker(ctx, s.Identity, client)
	}
	if s.Identity.Hosted {
		return
	}
	go s.followPeers(ctx, client)
	if s.Cloud == nil {
		go s.receiveBackups(ctx)
	}
	go s.every(ctx, 2*time.Second, "tidying the firewall", func(ctx context.Context, _ *revision.Revision) error {
		return netpolicy.Tidy(ctx, s.Root, s.Machine.Runtime, client)
	})
	if isControlPlane {
		go s.runControlPlaneWork(ctx)
	}
}

func (s *service) runControlPlaneWork(ctx context.Context) {
	go s.every(ctx, 15*time.Second, "renewing certificates", func(_ context.Context, r *revision.Revision) error {
		return s.Machine.EnsureCertificates(r)
	})
	go s.every(ctx, 5*time.Second, "backing up", s.Backups().Run)
	go s.tendEtcd(ctx)
	// The administrator's certificate is issued with the first Revision.
	admin, err := kube.ForControlPlane()
	for ; err != nil; admin, err = kube.ForControlPlane() {
		if !retry.Sleep(ctx, 200*time.Millisecond) {
			return
		}
	}
	if s.Cloud != nil {
		s.Cloud.StartOnControlPlane(ctx, s.Identity, admin, s.revision.Load)
	}
	go s.holdFloatingAddress(ctx, admin)
	go s.approveServingCertificates(ctx, admin)
	keepPeers(ctx, admin)
}

func (s *service) receiveBackups(ctx context.Context) {
	receiver := backups.Receiver{
		Node: s.Identity.Name,
		Dir:  backup.Dir{Path: s.Root.Path(paths.BackupCopyDir), Cluster: s.Identity.Cluster},
		Key:  s.Root.OrderKey().Value,
	}
	address := fmt.Sprint("127.0.0.1:", protocol.BackupCopyPort)
	server := &http.Server{Addr: address, Handler: receiver, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Hour}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	for ok := true; ok; ok = retry.Sleep(ctx, time.Minute) {
		if err := server.ListenAndServe(); ctx.Err() == nil {
			log.Printf("taking copies of backups: %v", err)
		}
	}
}

func sweepChecks(ctx context.Context) {
	for ok := true; ok; ok = retry.Sleep(ctx, 10*time.Second) {
		workload.Sweep()
	}
}
