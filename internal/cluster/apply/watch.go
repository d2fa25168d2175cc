package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"slipway/internal/cluster/rollout"
	"slipway/internal/provider"
	"slipway/internal/sys/text"
)

// lookAgain asks the nodes that this apply has changed whether they are still well. It asks at
// most limit of them, those first that have gone unasked for longest. A crash is found however long ago it was.
func (r *run) lookAgain(ctx context.Context, limit int) error {
	const fresh = 2 * time.Second
	changes, latest := r.undo.changes(), map[string]int{}
	for _, change := range changes {
		latest[change.Name] = change.id
	}
	due := slices.DeleteFunc(changes, func(c nodeChange) bool {
		return latest[c.Name] != c.id || c.seenWell.IsZero() || r.nodes.get(c.Name).IsAbsent() || time.Since(c.seenWell) < fresh
	})
	slices.SortStableFunc(due, func(a, b nodeChange) int { return a.seenWell.Compare(b.seenWell) })
	err := rollout.Each(due[:min(limit, len(due))], func(change nodeChange) error { return r.recheck(ctx, change) })
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (r *run) recheck(ctx context.Context, change nodeChange) error {
	n := r.nodes.get(change.Name)
	asking, cancel := context.WithTimeoutCause(ctx, 5*time.Minute, errors.New("the node does not answer"))
	defer cancel()
	switch err := r.Agent(n.Machine).Recheck(asking); {
	case err == nil:
		r.undo.update(change.id, func(c *nodeChange) { c.seenWell = time.Now() })
		return nil
	case r.isGone(ctx, n):
		r.undo.update(change.id, func(c *nodeChange) { c.seenWell, c.changed = time.Time{}, false })
		r.nodes.update(n.Name, (*node).setAbsent)
		return nil
	default:
		r.undo.update(change.id, func(c *nodeChange) { c.unhealthy = true })
		return fmt.Errorf("x %s failed after its change: %s", n.Name, text.Indent(err.Error()))
	}
}

// isGone reports whether a group has ended the node's machine, as an autoscaler may at any time.
func (r *run) isGone(ctx context.Context, n node) bool {
	if !r.IsGrouped(n.Pool) {
		return false
	}
	machines, err := r.Machines(ctx)
	return err == nil && !slices.ContainsFunc(machines, func(m provider.Machine) bool { return m.Name == n.Name && m.Running })
}

// endWatch is the last look at every changed node, when all else is done.
func (r *run) endWatch(ctx context.Context) error {
	defer r.Done(r.Name, "")
	if _, err := r.AwaitAPI(ctx, 2*time.Minute); err != nil {
		return err
	}
	if err := r.lookAgain(ctx, len(r.undo.changes())); ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		return errors.Join(err, r.rollBack(ctx, nil))
	}
	if r.lateAccess != nil {
		return r.applyAccess(ctx, *r.lateAccess)
	}
	return nil
}
