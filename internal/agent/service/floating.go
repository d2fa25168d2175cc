package service

import (
	"context"
	"log"
	"time"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"slipway/internal/agent/network"
	"slipway/internal/kube"
	"slipway/internal/node/protocol"
	"slipway/internal/sys/retry"
)

// holdFloatingAddress stands for election as the node that has the endpoint's
// address. A node that is cut off cannot renew its lease, and gives it up.
func (s *service) holdFloatingAddress(ctx context.Context, admin *kube.Client) {
	identity := s.Identity
	for retry.Sleep(ctx, time.Second) {
		address := s.revision.Load().FloatingAddress
		if address == "" {
			continue
		}
		term, resign := context.WithCancel(ctx)
		go func() {
			for retry.Sleep(term, time.Second) && s.revision.Load().FloatingAddress == address { //nolint:revive // The condition is the work.
			}
			resign()
		}()
		leaderelection.RunOrDie(term, leaderelection.LeaderElectionConfig{
			Lock: &resourcelock.LeaseLock{LeaseMeta: meta.ObjectMeta{Namespace: protocol.Namespace, Name: "endpoint"},
				Client: admin.Coordination, LockConfig: resourcelock.ResourceLockConfig{Identity: identity.Name}},
			LeaseDuration: 8 * time.Second, RenewDeadline: 5 * time.Second, RetryPeriod: time.Second, ReleaseOnCancel: true,
			Callbacks: leaderelection.LeaderCallbacks{OnStoppedLeading: func() {}, OnStartedLeading: func(leading context.Context) {
				for hold := true; hold; {
					hold = leading.Err() == nil
					if err := network.HoldAddress(identity.Address, address, hold); err != nil {
						log.Printf("holding %s: %v", address, err)
					}
					retry.Sleep(leading, 2*time.Second)
				}
			}},
		})
		resign()
	}
}
