package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"slipway/internal/cluster/live"
	"slipway/internal/cluster/observe"
	"slipway/internal/cluster/plan"
	"slipway/internal/cluster/rollout"
	"slipway/internal/config/compile"
	"slipway/internal/provider"
	"slipway/internal/sys/diff"
	"slipway/internal/sys/retry"
)

func (r *run) deployStack(ctx context.Context, work plan.DeployStack) error {
	defer r.Done(r.Name, "")
	err := r.noteMachines()
	if err == nil && work.AwaitsNode && r.expectedNodes() > 0 {
		err = r.awaitFirstNode(ctx)
	}
	if err == nil && work.Stack.Op == diff.Minus && work.Stack.Pool != "" {
		err = r.refuseStragglers(ctx, work.Stack.Pool)
	}
	if err != nil {
		return err
	}
	return r.Backend.Stacks.Deploy(ctx, work.Stack)
}

// refuseStragglers keeps a pool's stack from taking along nodes that an autoscaler has added since the plan.
func (r *run) refuseStragglers(ctx context.Context, pool string) error {
	if err := r.Backend.Groups.Close(ctx, pool); err != nil {
		return err
	}
	machines, err := r.Machines(ctx)
	if i := slices.IndexFunc(machines, func(m provider.Machine) bool { return m.Pool == pool }); i >= 0 {
		return fmt.Errorf("x pool %s was not removed, as it has got %s since the plan; it gets no more; apply again", pool, machines[i].Name)
	}
	return err
}

// awaitFirstNode is for a step that runs beside those that launch nodes. If they fail, ctx ends.
func (r *run) awaitFirstNode(ctx context.Context) error {
	for len(r.nodes.where(func(n node) bool { return n.IsJoined() })) == 0 {
		if !retry.Sleep(ctx, time.Second) {
			return context.Cause(ctx)
		}
	}
	return nil
}

func (r *run) launchNodes(ctx context.Context, work plan.LaunchNodes) error {
	pool := new(*r.Target.Pool(work.Pool))
	pool.Revision = work.Goal.Revision
	if work.Adds {
		if err := r.noteMachines(); err != nil {
			return err
		}
	}
	if earlier, exists := r.Seen.Boots[pool.Name]; exists && earlier.Revision != pool.Revision.ID {
		r.undo.noteBoot(earlier)
	}
	if _, err := r.publishBoot(ctx, pool, work.Goal.KeysOnly); err != nil {
		return err
	}
	if work.Stack != nil {
		if err := r.deployStack(ctx, plan.DeployStack{Stack: *work.Stack}); err != nil {
			return err
		}
	}
	if err := r.fillGroup(ctx, pool, work); err != nil {
		return err
	}
	return r.catchUp(ctx, pool, work)
}

// fillGroup returns once the pool has all its machines, and each is Ready.
func (r *run) fillGroup(ctx context.Context, pool *compile.Pool, work plan.LaunchNodes) error {
	err := rollout.Each(work.Unjoined, func(name string) error { return r.restartJoin(ctx, name, work) })
	if err == nil {
		known := map[string]bool{}
		for _, n := range r.nodes.where(func(n node) bool { return n.IsAbsent() || !slices.Contains(work.Unjoined, n.Name) }) {
			known[n.Name] = !n.IsAbsent()
		}
		err = r.check.AwaitGroup(ctx, pool.Name, known, func(n live.Node) error {
			r.nodes.put(node{Node: plan.Node{Node: n, Stays: true, Wanted: n.Machine}, isFresh: true})
			return r.mark(ctx, n.Name, pool.Marks)
		})
	}
	if err == nil || ctx.Err() != nil {
		return err
	}
	return errors.Join(err, r.restoreBootUnlessProven(ctx, pool))
}

// restartJoin is for a machine that may have failed on, or be waiting in vain with, the Revision that this apply replaces.
func (r *run) restartJoin(ctx context.Context, name string, work plan.LaunchNodes) error {
	seen := observe.Node(ctx, r.Client, r.nodes.get(name).Machine)
	n := r.nodes.update(name, func(n *node) { n.Node.Node = seen })
	switch {
	case n.ShapeDrift() != nil:
		return r.roll(ctx, []string{name}, work.Pace, r.removal("removed", work.Pace, !n.IsJoined()))
	case n.Seen.Enrolled && !n.IsJoined():
		return r.giveFirstRevision(ctx, name, work.Goal, plan.AddNodes{}, time.Now())
	default:
		return nil
	}
}

// restoreBootUnlessProven gives new nodes the earlier Revision again, if the first to try the new one failed.
func (r *run) restoreBootUnlessProven(ctx context.Context, pool *compile.Pool) error {
	boots, _ := r.undo.stored()
	earlier, wasOverwritten := boots[pool.Name]
	arrived := r.nodes.where(func(n node) bool { return n.Pool == pool.Name && n.isFresh && n.Seen.Revision.ID == pool.Revision.ID })
	changed := slices.ContainsFunc(r.undo.changes(), func(c nodeChange) bool { return c.pool == pool.Name && c.changed })
	if !wasOverwritten || len(arrived) > 0 || changed {
		return nil
	}
	if err := r.Backend.BootStore.PutBoot(ctx, earlier); err != nil {
		return err
	}
	return sentence("New nodes get the earlier Revision again.")
}

// catchUp changes the nodes that were launched with the earlier Revision. They may have pods by now.
func (r *run) catchUp(ctx context.Context, pool *compile.Pool, work plan.LaunchNodes) error {
	change := plan.ChangeNodes{Goal: work.Goal, Pace: work.Pace}
	var left []error
	for _, n := range r.nodes.members(pool.Name).live() {
		if !r.nodes.get(n.Name).isFresh || n.IsAbsent() || n.Seen.Revision.ID == pool.Revision.ID {
			continue
		}
		part := plan.ChangeOf(n, pool.Revision)
		if excess := work.CatchUp.Check(part.Limit); excess != nil {
			left = append(left, fmt.Errorf("x %s was launched with an earlier Revision, and needs %w, which the plan did not allow; apply again", n.Name,
				excess))
			continue
		}
		change.Nodes = append(change.Nodes, part)
	}
	if change.Nodes != nil {
		if err := r.changeNodes(ctx, change); err != nil {
			return err
		}
	}
	return errors.Join(left...)
}
