package cluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"slipway/internal/cluster/plan"
	"slipway/internal/cluster/rollout"
	"slipway/internal/config/compile"
	"slipway/internal/node/kubenode"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/provider"
	"slipway/internal/sys/diff"
)

// isOnItsWay reports whether a group's machine is yet to join, so that its silence is no fault.
func (p planner) isOnItsWay(n *node) bool {
	if n.unreachable == nil || !p.isGrouped(n.Pool) {
		return p.isGrouped(n.Pool) && !n.isMember()
	}
	return (p.observed.apiDown == nil || p.New) && kubenode.Annotation[protocol.Report](n.object, protocol.ReportAnnotation).Revision == ""
}

// planGroup comes after every change in place, so new nodes get only what a canary has passed.
func (p planner) planGroup(ctx context.Context, pool *compile.Pool) error {
	step := plan.Step{Action: plan.Add, Pool: pool.Name, Disruption: plan.Reload, Reason: "the pool has too few nodes"}
	stack, isNew := p.newStackOf(pool.Name)
	step.Changes = slices.Clone(stack.Changes)
	earlier, line, err := p.compareBoot(ctx, pool)
	if err != nil {
		return err
	} else if line.Op != "" && !isNew {
		step.Changes = append(step.Changes, line)
	}
	unjoined := p.membersWhere(pool, p.isOnItsWay)
	for _, n := range unjoined {
		step.Nodes, step.Changes = append(step.Nodes, n.Name), append(step.Changes, diff.Line{Op: diff.Tilde, What: "node " + n.Name, Note: "has not joined yet"})
	}
	if missing := pool.Size - len(p.members[pool.Name]); missing > 0 {
		step.Changes = append(step.Changes, diff.Line{Op: diff.Plus, What: plan.Count(missing, "node"), Note: "Kubernetes " + pool.Revision.Kubernetes})
		for i := range missing {
			step.Nodes = append(step.Nodes, fmt.Sprintf("(new %s node %d)", pool.Name, i+1))
		}
	}
	if step.Changes == nil {
		return nil
	} else if step.Nodes == nil {
		step.Action, step.Subject, step.Pool, step.Reason = plan.Configure, "new nodes of "+pool.Name, "", ""
	}
	p.need(&node{Machine: provider.Machine{Arch: pool.Arch}}, pool.Revision, nil)
	p.add(step, func(r *run, ctx context.Context) error {
		if _, err := r.publishBoot(ctx, pool); err != nil {
			return err
		}
		if isNew {
			if err := r.deploy(ctx, stack); err != nil {
				return err
			}
		}
		return r.unlessUnproven(ctx, pool, r.fillGroup(ctx, pool, unjoined))
	})
	p.earlierBoots[pool.Name] = earlier
	return nil
}

// compareBoot returns a line with no Op if new nodes already become what the spec says.
func (p planner) compareBoot(ctx context.Context, pool *compile.Pool) (earlier protocol.Boot, line diff.Line, err error) {
	wanted, err := p.bootOf(ctx, p.supply, pool)
	if err != nil {
		return earlier, line, err
	}
	line = diff.Line{Op: diff.Tilde, What: "what new nodes get", Note: "Revision " + wanted.Revision}
	if earlier, err = p.depot.Boot(ctx, pool.Name); errors.Is(err, fs.ErrNotExist) {
		return earlier, line, nil
	} else if err != nil {
		return earlier, line, err
	}
	decided := func(b protocol.Boot) string { return revision.Hash([]any{b.Revision, b.Marks, b.Agent, b.Karpenter}) }
	if decided(earlier) == decided(wanted) {
		line.Op = ""
	}
	if line.Op == "" || len(p.members[pool.Name]) > 0 {
		return earlier, line, nil
	}
	// No node shows the change, and none can try it.
	if old, err := p.depot.Revision(ctx, pool.Name, earlier.Revision); err == nil {
		for _, change := range plan.Describe(old, pool.Revision, revision.Diff(old, pool.Revision, revision.Facts{Joined: true})) {
			line.Diff = append(append(line.Diff, string(change.Op)+" "+change.What), change.Diff...)
		}
	}
	return earlier, line, nil
}

// unlessUnproven gives new nodes the earlier Revision again, if the first to try the new one failed.
func (r *run) unlessUnproven(ctx context.Context, pool *compile.Pool, failure error) error {
	earlier := r.earlierBoots[pool.Name]
	r.mu.Lock()
	isProven := slices.ContainsFunc(r.arrived, func(n *node) bool { return n.Pool == pool.Name }) ||
		slices.ContainsFunc(r.journey, func(v *visit) bool { return v.Pool == pool.Name && v.changed })
	r.mu.Unlock()
	if failure == nil || ctx.Err() != nil || isProven || earlier.Revision == "" || earlier.Revision == pool.Revision.ID {
		return failure
	}
	if err := r.depot.PutBoot(ctx, earlier); err != nil {
		return errors.Join(failure, err)
	}
	return fmt.Errorf("%w\n  New nodes get the earlier Revision again.", failure) //nolint:staticcheck,revive // A sentence for the user.
}

// fillGroup returns once the pool has all its machines, each Ready with the pool's Revision.
func (r *run) fillGroup(ctx context.Context, pool *compile.Pool, unjoined []*node) error {
	if err := rollout.Each(unjoined, func(n *node) error {
		if n.misfits() != nil {
			return r.retire(ctx, n, pool.DrainTimeout, true)
		}
		// It may have failed on, or be waiting in vain with, the Revision that this apply replaces.
		if r.look(ctx, n); n.seen.Enrolled && !n.isMember() {
			return r.giveFirstRevision(ctx, pool, n, nil, time.Now())
		}
		return nil
	}); err != nil {
		return err
	}
	r.mu.Lock()
	known := map[string]bool{}
	for _, n := range slices.Concat(r.observed.nodes, r.arrived) {
		if n.absent || !slices.Contains(unjoined, n) {
			known[n.Name] = !n.absent
		}
	}
	r.mu.Unlock()
	return r.awaitGroup(ctx, pool.Name, known, func(n *node) error {
		// It may have booted before its pool's Revision was published.
		if n.seen.Revision.ID != pool.Revision.ID {
			if err := r.giveFirstRevision(ctx, pool, n, nil, time.Now()); err != nil {
				return err
			}
		}
		r.mu.Lock()
		r.arrived = append(r.arrived, n)
		r.mu.Unlock()
		return r.mark(ctx, n, pool.Marks)
	})
}
