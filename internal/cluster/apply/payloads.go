package apply

import (
	"context"
	"slices"
	"time"

	"slipway/internal/cluster/live"
	"slipway/internal/cluster/payload"
	"slipway/internal/cluster/rollout"
	"slipway/internal/node/revision"
)

// storePayload leaves the pool's last applied Revision readable, for an order that may wait for a node.
func (r *run) storePayload(ctx context.Context, goal *revision.Revision) error {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	var others []string
	if applied := r.Record().Pools[goal.Pool].Revision; applied != "" && applied != goal.ID {
		others = []string{applied}
	}
	r.undo.notePayload(goal)
	return payload.Of(r.Client).Put(ctx, goal, r.nodes.members(goal.Pool).live().Names(), others...)
}

func (r *run) tidySecrets(ctx context.Context) error {
	secrets := payload.Secrets{Client: r.Client}
	for _, pool := range r.Target.Pools {
		if err := secrets.Put(ctx, pool.Revision, r.nodes.members(pool.Name).live().Names()); err != nil {
			return err
		}
	}
	stored, err := secrets.List(ctx)
	if err != nil {
		return err
	}
	obsolete := slices.DeleteFunc(stored, func(p live.Payload) bool {
		pool := r.Target.Pool(p.Pool)
		return pool != nil && pool.Revision.ID == p.ID
	})
	return rollout.Each(obsolete, func(p live.Payload) error {
		if r.Target.Pool(p.Pool) == nil {
			if err := secrets.Revoke(ctx, p.Pool); err != nil {
				return err
			}
		}
		return secrets.Remove(ctx, p.Pool, p.ID)
	})
}
