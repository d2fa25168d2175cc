package apply

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"slipway/internal/cluster/plan"
	"slipway/internal/cluster/rollout"
	"slipway/internal/config/compile"
	"slipway/internal/provider"
	"slipway/internal/state"
)

// replaceNodes replaces the first node alone, and then so many at a time.
func (r *run) replaceNodes(ctx context.Context, work plan.ReplaceNodes) error {
	pool, replace := r.Target.Pool(work.Pool), r.replaceBatch
	if work.Surge {
		replace = r.surgeBatch
	}
	soak := pool.Soak
	for _, batch := range slices.AppendSeq([][]string{work.Nodes[:1]}, slices.Chunk(work.Nodes[1:], work.Batch)) {
		earlier := r.freshNodes(pool.Name)
		if err := replace(ctx, pool, batch, work); err != nil {
			return err
		}
		successors := slices.DeleteFunc(r.freshNodes(pool.Name), func(name string) bool { return slices.Contains(earlier, name) })
		if err := r.proveSuccessors(ctx, batch, successors, soak); err != nil {
			return err
		}
		soak, work.Successors = 0, nil
	}
	return nil
}

func (r *run) freshNodes(pool string) []string {
	return r.nodes.where(func(n node) bool { return n.Pool == pool && n.isFresh }).live().Names()
}

// proveSuccessors is for a roll. An apply checks its new nodes at its end, when the cluster is whole.
func (r *run) proveSuccessors(ctx context.Context, replaced, successors []string, soak time.Duration) error {
	if r.Plan.Roll == nil {
		return nil
	}
	var excused []string
	for _, name := range replaced {
		turn, _ := r.turnOf(name)
		excused = append(excused, turn.Excused...)
	}
	nodes := r.nodes.where(func(n node) bool { return slices.Contains(successors, n.Name) }).live()
	if _, err := r.prove(ctx, nodes, excused, soak); err != nil {
		return err
	}
	if len(nodes.ControlPlane()) > 0 {
		r.awaitProxies(ctx)
	}
	if err := cmp.Or(ctx.Err(), r.stillReady(ctx)); err != nil {
		return err
	}
	return r.endTurns(replaced...)
}

// beginReplacement notes what a later run needs to finish it, when the machine is gone.
func (r *run) beginReplacement(ctx context.Context, name string, capacity int) error {
	if _, hasBegun := r.turnOf(name); hasBegun || r.Plan.Roll == nil {
		return nil
	}
	n, err := r.lookAt(ctx, name, false)
	if err != nil {
		return err
	}
	machine, _ := json.Marshal(n.Machine) // Plain data.
	return r.beginTurn(name, state.Turn{BootID: n.Seen.BootID, Excused: r.failingChecks(ctx, n), Machine: machine, Capacity: capacity})
}

func (r *run) replaceBatch(ctx context.Context, pool *compile.Pool, batch []string, work plan.ReplaceNodes) error {
	isGrouped := r.IsGrouped(pool.Name)
	err := rollout.Each(batch, func(name string) error {
		began := time.Now()
		err := r.beginReplacement(ctx, name, 0)
		if err == nil && (isGrouped || !slices.Contains(work.Retired, name)) {
			err = r.retire(ctx, name, pool.DrainTimeout, work.Force)
		}
		switch {
		case err != nil:
			return r.failure(name, "was not replaced", began, err)
		case isGrouped:
			r.Done(name, "removed")
			return nil
		default:
			return r.addNode(ctx, name)
		}
	})
	if err != nil || !isGrouped {
		return err
	}
	return r.fillGroup(ctx, pool, work.Successors)
}

// surgeBatch has the successors come first, so the pool never has fewer Ready nodes than before.
func (r *run) surgeBatch(ctx context.Context, pool *compile.Pool, batch []string, work plan.ReplaceNodes) error {
	if err := r.surge(ctx, pool.Name, batch); err != nil {
		return err
	}
	if err := r.fillGroup(ctx, pool, work.Successors); err != nil {
		return errors.Join(err, r.endSurge(ctx, pool.Name, len(batch)))
	}
	return rollout.Each(batch, func(name string) error {
		began := time.Now()
		r.nodes.update(name, func(n *node) { n.Stays = false }) // So its group shrinks again.
		if err := r.retire(ctx, name, pool.DrainTimeout, false); err != nil {
			return r.failure(name, "was not replaced", began, err)
		}
		r.Done(name, "removed")
		return nil
	})
}

// surge has the group launch a successor for each node of the batch, unless an earlier run has.
func (r *run) surge(ctx context.Context, pool string, batch []string) error {
	if r.Plan.Roll == nil {
		return r.Backend.Groups.Surge(ctx, pool, len(batch))
	}
	capacity, err := r.Backend.Groups.Capacity(ctx, pool)
	if err != nil {
		return err
	}
	usual, leaving := capacity, 0
	for _, n := range r.nodes.where(func(n node) bool { return n.Pool == pool }) {
		turn, hasBegun := r.turnOf(n.Name)
		if hasBegun {
			usual = turn.Capacity
		}
		if !n.IsAbsent() && (hasBegun || slices.Contains(batch, n.Name)) {
			leaving++
		}
	}
	if err := rollout.Each(batch, func(name string) error { return r.beginReplacement(ctx, name, usual) }); err != nil || usual+leaving <= capacity {
		return err
	}
	return r.Backend.Groups.Surge(ctx, pool, usual+leaving-capacity)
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
