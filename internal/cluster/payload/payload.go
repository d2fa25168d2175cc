// Package payload stores Revisions where the nodes of their pool, and no others, can read them.
package payload

import (
	"context"
	"maps"
	"slices"

	"slipway/internal/cluster/client"
	"slipway/internal/cluster/live"
	"slipway/internal/cluster/rollout"
	"slipway/internal/node/revision"
	"slipway/internal/provider"
)

// Store is where payloads lie.
type Store interface {
	// Put lets the named nodes read the Revision, and the pool's others that are named by their IDs.
	Put(ctx context.Context, r *revision.Revision, readers []string, others ...string) error
	Get(ctx context.Context, pool, id string) (*revision.Revision, error)
	List(ctx context.Context) ([]live.Payload, error)
	Remove(ctx context.Context, pool, id string) error
}

// Of returns a cluster's.
func Of(c *client.Client) Store {
	if c.BootStore {
		return inBootStore{c.Backend.BootStore}
	}
	return Secrets{c}
}

// inBootStore has no list of readers, as the pool's role decides.
type inBootStore struct{ store provider.BootStore }

func (b inBootStore) Put(ctx context.Context, r *revision.Revision, _ []string, _ ...string) error {
	return b.store.PutRevision(ctx, r)
}

func (b inBootStore) Get(ctx context.Context, pool, id string) (*revision.Revision, error) {
	return b.store.Revision(ctx, pool, id)
}

func (b inBootStore) Remove(ctx context.Context, pool, id string) error {
	return b.store.RemoveRevision(ctx, pool, id)
}

func (b inBootStore) List(ctx context.Context) ([]live.Payload, error) {
	ids, err := b.store.Revisions(ctx)
	if err != nil {
		return nil, err
	}
	var payloads []live.Payload
	for _, pool := range slices.Sorted(maps.Keys(ids)) {
		for _, id := range ids[pool] {
			payloads = append(payloads, live.Payload{Pool: pool, ID: id})
		}
	}
	return rollout.Map(payloads, func(p live.Payload) live.Payload {
		p.Revision, _ = b.Get(ctx, p.Pool, p.ID) // One that cannot be read is stored again, or removed.
		return p
	}), nil
}
