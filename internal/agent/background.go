package agent

import (
	"context"
	"log"
	"time"

	"slipway/internal/kube"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/sys/retry"
)

func (a *Agent) startBackgroundWork(ctx context.Context, client *kube.Client) {
	if a.bootConfig != nil && a.machine.Identity.Pool != revision.ControlPlanePool {
		go a.drainWhenTaken(ctx, client)
	}
	if a.machine.Identity.Hosted {
		go a.repairNodes(ctx, client, protocol.PoolLabel+"="+a.machine.Identity.Pool)
		return
	}
	go a.followPeers(ctx, client)
	if a.bootConfig == nil {
		go a.receiveBackups(ctx)
	}
	go a.every(ctx, 2*time.Second, "tidying the firewall", func(ctx context.Context, _ *revision.Revision) error { return a.tidyPolicyRules(ctx, client) })
	if a.machine.Identity.Pool != revision.ControlPlanePool {
		return
	}
	go a.every(ctx, 15*time.Second, "renewing certificates", func(_ context.Context, r *revision.Revision) error { return a.machine.EnsureCertificates(r) })
	go a.every(ctx, 5*time.Second, "backing up", a.schedule().Run)
	go a.tendEtcd(ctx)
	go func() {
		// The administrator's certificate is issued with the first Revision.
		for ctx.Err() == nil {
			if admin, err := kube.ForControlPlane(); err == nil {
				go a.holdFloatingAddress(ctx, admin)
				go a.admitWorkers(ctx, admin)
				if a.bootConfig != nil {
					go a.claimNode(ctx, admin)
					go a.repairNodes(ctx, admin, protocol.PoolLabel+","+protocol.PoolLabel+"!="+revision.ControlPlanePool)
				}
				go a.approveServingCertificates(ctx, admin)
				keepPeers(ctx, admin)
			}
			retry.Sleep(ctx, 200*time.Millisecond)
		}
	}()
}

// every repeats work on the Revision in force, while no change is under way.
func (a *Agent) every(ctx context.Context, interval time.Duration, what string, work func(context.Context, *revision.Revision) error) {
	for ok := true; ok; ok = retry.Sleep(ctx, interval) {
		if r := a.revision.Load(); r.ID != "" && !a.changing.Load() {
			if err := work(ctx, r); err != nil {
				log.Printf("%s: %v", what, err)
			}
		}
	}
}

func logWatch(what string) func(error) {
	return func(err error) { log.Printf("watching %s: %v", what, err) }
}
