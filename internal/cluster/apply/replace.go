package apply

import (
	"context"
	"errors"
	"slices"
	"time"

	"slipway/internal/cluster/plan"
	"slipway/internal/cluster/rollout"
	"slipway/internal/config/compile"
	"slipway/internal/provider"
)

// surge replaces the first node alone, and then so many at a time. The pool never has fewer Ready nodes than before.
func (r *run) surge(ctx context.Context, pool *compile.Pool, work plan.ReplaceNodes) error {
	batches := slices.AppendSeq([][]string{work.Nodes[:1]}, slices.Chunk(work.Nodes[1:], work.Batch))
	for _, batch := range batches {
		if err := r.Backend.Groups.Surge(ctx, pool.Name, len(batch)); err != nil {
			return err
		}
		if err := r.fillGroup(ctx, pool, nil); err != nil {
			return errors.Join(err, r.endSurge(ctx, pool.Name, len(batch)))
		}
		if err := rollout.Each(batch, func(name string) error {
			began := time.Now()
			r.nodes.update(name, func(n *node) { n.Stays = false }) // So its group shrinks again.
			if err := r.retire(ctx, name, pool.DrainTimeout, false); err != nil {
				return r.failure(name, "was not replaced", began, err)
			}
			r.Done(name, "removed")
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}

// endSurge takes away successors that did not become Ready, so that the pool is as it was. The next apply removes any that it leaves.
func (r *run) endSurge(ctx context.Context, pool string, most int) error {
	if ctx.Err() != nil {
		return nil //nolint:nilerr // The caller reports the interruption.
	}
	machines, err := r.Machines(ctx)
	failed := slices.DeleteFunc(machines, func(m provider.Machine) bool {
		return m.Pool != pool || len(r.nodes.where(func(n node) bool { return n.Name == m.Name })) > 0
	})
	for _, machine := range failed[:min(len(failed), most)] {
		if err == nil {
			err = r.Backend.Machines.Destroy(ctx, machine, provider.Removal{Force: true, Shrink: true})
		}
		if err == nil {
			err = r.deleteNode(ctx, machine.Name)
		}
	}
	if err != nil {
		return err
	}
	return sentence("No node was drained for a successor that failed.")
}
