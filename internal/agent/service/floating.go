package service

import (
	"context"
	"log"
	"time"

	"slipway/internal/agent/network"
	"slipway/internal/kube"
	"slipway/internal/node/protocol"
	"slipway/internal/sys/retry"
)

// holdFloatingAddress stands for election as the node that has the endpoint's
// address. A node that is cut off cannot renew its lease, and gives it up.
func (s *service) holdFloatingAddress(ctx context.Context, admin *kube.Client) {
	for retry.Sleep(ctx, time.Second) {
		address := s.revision.Load().FloatingAddress
		if address == "" {
			continue
		}
		standing, withdraw := context.WithCancel(ctx)
		go func() {
			for retry.Sleep(standing, time.Second) && s.revision.Load().FloatingAddress == address { //nolint:revive // The condition is the work.
			}
			withdraw()
		}()
		candidate := kube.Candidate{Leases: admin.Leases(protocol.Namespace), Lease: "endpoint", Name: s.Identity.Name}
		candidate.Run(standing, func(term context.Context) {
			for hold := true; hold; {
				hold = term.Err() == nil
				if err := network.HoldAddress(s.Identity.Address, address, hold); err != nil {
					log.Printf("holding %s: %v", address, err)
				}
				retry.Sleep(term, 2*time.Second)
			}
		})
		withdraw()
	}
}
