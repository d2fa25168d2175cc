package service

import (
	"context"
	"log"
	"math"
	"strconv"
	"time"

	"slipway/internal/agent/etcd"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
	"slipway/internal/sys/retry"
)

// tendEtcd goes on during a change, as that may be the larger quota for a full store.
func (s *service) tendEtcd(ctx context.Context) {
	keeper := &etcd.Keeper{Address: s.Identity.Address}
	report := func(store *protocol.Store) { _ = s.Root.Etcd().Write(store) } // The next round writes it again.
	for retry.Sleep(ctx, 5*time.Second) {
		if !s.Root.Has(paths.ManifestPath(versions.Etcd)) {
			continue
		}
		round := etcd.Round{Quota: quotaOf(s.revision.Load()), Busy: s.changing.Load(), Report: report}
		if err := s.WithEtcd(func(client *etcd.Client) error { return keeper.Tend(ctx, client, round) }); err != nil {
			log.Printf("looking after etcd: %v", err)
		}
	}
}

func quotaOf(r *revision.Revision) int64 {
	settings, _ := r.Settings(versions.Etcd) // etcd would not run with a config that cannot be read.
	for _, value := range settings.Values("quota-backend-bytes") {
		if quota, _ := strconv.ParseInt(value, 10, 64); quota < 0 {
			return math.MaxInt64
		} else if quota > 0 {
			return quota
		}
	}
	return etcd.DefaultQuota
}
