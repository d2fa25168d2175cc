package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"slipway/internal/cluster/live"
	"slipway/internal/cluster/plan"
	"slipway/internal/cluster/rollout"
	"slipway/internal/config/compile"
	"slipway/internal/state"
)

func (r *run) replaceNodes(ctx context.Context, work plan.ReplaceNodes) error {
	pool, first, phase := r.Target.Pool(work.Pool), work.Nodes[0], r.Record().Operation.Phase
	// known and batch are as the last batch began: the machines that there were, and those that it replaces.
	var known, batch []string
	a := r.replacement(pool, work)
	launch := a.before
	a.before = func(ctx context.Context, next []string) error {
		machines, err := r.Machines(ctx)
		known, batch = nil, next
		for _, machine := range machines {
			known = append(known, machine.Name)
		}
		if err == nil && next[0] == first && work.Checked {
			err = r.proveForerunners(ctx, work)
		}
		if err != nil {
			return err
		}
		return launch(ctx, next)
	}
	err := r.roll(ctx, work.Nodes, work.Pace, a)
	if _, isOfSuccessor := errors.AsType[unfit](err); !isOfSuccessor || ctx.Err() != nil {
		return err
	}
	if work.Surge {
		dropErr := r.dropSuccessors(ctx, work, known, len(batch))
		err = errors.Join(err, cmp.Or(dropErr, sentence("No node was drained for a successor that failed.")))
	}
	if batch[0] != first {
		return err
	}
	return errors.Join(err, r.rollBack(ctx, func() (string, error) {
		if work.Back == nil && work.Surge {
			return "", nil
		} else if work.Back == nil {
			return "", sentence("The successor stays, as the old machine cannot be made again; mend the cause, and run slipway apply.")
		}
		if err := r.remake(ctx, work, known); err != nil {
			return "", err
		}
		return "Pool " + work.Pool + " has its old shape again.", r.Amend(func(record *state.Record) { record.Operation.Phase = phase })
	}))
}

// proveForerunners comes before the first drain. Else each run of a bad spec would take one more node.
func (r *run) proveForerunners(ctx context.Context, work plan.ReplaceNodes) error {
	unproved := r.nodes.members(work.Pool).live().Where(func(n live.Node) bool {
		return n.IsJoined() && (r.nodes.get(n.Name).isFresh || slices.Contains(work.Unproved, n.Name))
	})
	if len(unproved) == 0 {
		return nil
	}
	_, err := r.prove(ctx, unproved, work.Nodes[:1], rollout.Turn{Canary: true}, work.Pace)
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("x %s was not replaced, as a node that has the new shape already fails:\n%s", work.Nodes[0], err.Error())
	}
	return err
}

// replacement is the act that gives nodes the machines of a pool.
func (r *run) replacement(pool *compile.Pool, work plan.ReplaceNodes) act {
	removal := r.removal("replaced", work.Pace, work.Force)
	a, successors := removal, work.Successors
	a.before = func(context.Context, []string) error { return nil }
	fill := func(ctx context.Context, _ []string) error {
		defer func() { successors = nil }()
		return asUnfit(r.fillGroup(ctx, pool, plan.LaunchNodes{Goal: plan.Goal{Revision: pool.Revision}, Unjoined: successors, Pace: work.Pace}))
	}
	switch {
	case work.Surge: // The successors come first, so the pool never has fewer Ready nodes than before.
		a.before = func(ctx context.Context, batch []string) error {
			if err := r.surge(ctx, pool.Name, batch); err != nil {
				return err
			}
			return fill(ctx, batch)
		}
		a.do = func(ctx context.Context, n node, turn rollout.Turn) (rollout.Outcome, error) {
			return removal.do(ctx, r.nodes.update(n.Name, func(n *node) { n.Stays = false }), turn) // So its group shrinks again.
		}
	case work.Grouped:
		a.after = fill
	default:
		a.outage = func(n node) outage {
			if slices.Contains(work.Retired, n.Name) {
				return noOutage
			}
			return removal.outage(n)
		}
		a.do = func(ctx context.Context, n node, _ rollout.Turn) (rollout.Outcome, error) {
			isRetired := slices.Contains(work.Retired, n.Name)
			if !isRetired {
				if err := r.retire(ctx, n, work.Force); err != nil {
					return rollout.Unproven, r.failure(n.Name, "was not replaced", n.began, err)
				}
			}
			return rollout.Proven, asUnfit(r.addNode(ctx, n.Name, pool, plan.AddNodes{Clears: isRetired, Pace: work.Pace}))
		}
	}
	return a
}

// remake gives the first node a machine like its old one, in place of the successor that failed.
func (r *run) remake(ctx context.Context, work plan.ReplaceNodes, known []string) error {
	work.Soak = 0
	if !work.Grouped {
		// The failed successor must count as gone, or the next would not be proved.
		r.nodes.update(work.Nodes[0], func(n *node) {
			n.Wanted.Shape, n.Wanted.UserData, n.isFresh = work.Back.Shape, work.Back.UserData, false
		})
		return r.roll(ctx, work.Nodes[:1], work.Pace, r.replacement(work.Back, work))
	}
	if err := r.Backend.BootStore.PutBoot(ctx, r.Seen.Boots[work.Pool]); err != nil {
		return err
	}
	if err := r.Backend.Groups.Revert(ctx, work.Pool); err != nil || work.Surge {
		return err
	}
	if err := r.dropSuccessors(ctx, work, known, 1); err != nil {
		return err
	}
	earlier := r.nodes.fresh().Names()
	if err := r.fillGroup(ctx, work.Back, plan.LaunchNodes{}); err != nil {
		return err
	}
	remade := r.nodes.fresh().Where(func(n live.Node) bool { return !slices.Contains(earlier, n.Name) })
	_, err := r.prove(ctx, remade, work.Nodes[:1], rollout.Turn{}, work.Pace)
	return err
}

// surge has the group launch a successor for each node whose turn has begun, unless an earlier run has.
func (r *run) surge(ctx context.Context, pool string, batch []string) error {
	capacity, err := r.Backend.Groups.Capacity(ctx, pool)
	if err != nil {
		return err
	}
	usual, leaving := capacity, 0
	for _, n := range r.nodes.where(func(n node) bool { return n.Pool == pool && n.Turn != nil }) {
		usual = cmp.Or(n.Turn.Capacity, usual)
		if !n.IsAbsent() {
			leaving++
		}
	}
	for _, name := range batch {
		r.nodes.update(name, func(n *node) {
			n.Turn = new(*cmp.Or(n.Turn, &state.Turn{}))
			n.Turn.Capacity = usual
		})
	}
	if err := cmp.Or(r.saveTurns(batch), r.noteMachines()); err != nil || usual+leaving <= capacity {
		return err
	}
	return r.Backend.Groups.Surge(ctx, pool, usual+leaving-capacity)
}

// dropSuccessors takes away up to so many of a group's machines that are not among the known. The next apply removes any that it leaves.
func (r *run) dropSuccessors(ctx context.Context, work plan.ReplaceNodes, known []string, most int) error {
	machines, err := r.Machines(ctx)
	if err != nil {
		return err
	}
	var names []string
	for _, machine := range machines {
		if machine.Pool == work.Pool && !slices.Contains(known, machine.Name) && len(names) < most {
			r.nodes.put(node{Node: plan.Node{Node: live.NodeOn(machine, live.Unreachable), Stays: !work.Surge}})
			names = append(names, machine.Name)
		}
	}
	work.Checked = false
	return r.roll(ctx, names, work.Pace, r.removal("removed", work.Pace, true))
}
