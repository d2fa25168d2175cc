package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"slipway/internal/node/protocol"
	"slipway/internal/provider"
)

// lookAgain asks the nodes that this apply has changed whether they are still well. It asks at
// most limit of them, those first that have gone unasked for longest. A crash is found however long ago it was.
func (r *run) lookAgain(ctx context.Context, limit int) error {
	const fresh = 2 * time.Second
	latest := map[*node]*visit{}
	for _, v := range r.journey {
		latest[v.node] = v
	}
	due := slices.DeleteFunc(slices.Clone(r.journey), func(v *visit) bool {
		return latest[v.node] != v || v.seenWell.IsZero() || v.absent || time.Since(v.seenWell) < fresh
	})
	slices.SortStableFunc(due, func(a, b *visit) int { return a.seenWell.Compare(b.seenWell) })
	var nodes []*node
	for _, v := range due[:min(limit, len(due))] {
		nodes = append(nodes, v.node)
	}
	var troubles []error
	for _, result := range onEach(nodes, func(n *node) []Result { return r.recheck(ctx, latest[n]) }) {
		troubles = append(troubles, fmt.Errorf("x %s failed after its change: %s", result.Node, indented(result.Message)))
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return errors.Join(troubles...)
}

// recheck returns a result only for a node that has failed.
func (r *run) recheck(ctx context.Context, v *visit) []Result {
	asking, cancel := context.WithTimeoutCause(ctx, 5*time.Minute, errors.New("the node does not answer"))
	defer cancel()
	err := r.ask(asking, v.Machine, nil, nil, "recheck")
	if err == nil {
		v.seenWell = time.Now()
		return nil
	}
	if r.isGone(ctx, v.node) {
		v.seenWell, v.changed = time.Time{}, false
		return nil
	}
	v.unhealthy = true
	return []Result{{Node: v.Name, Result: protocol.Result{Outcome: protocol.Faulty, Message: err.Error()}}}
}

// isGone reports whether a group has ended the node's machine, as an autoscaler may at any time.
func (r *run) isGone(ctx context.Context, n *node) bool {
	if !r.isGrouped(n.Pool) {
		return false
	}
	machines, err := r.provider.List(ctx)
	return err == nil && !slices.ContainsFunc(machines, func(m provider.Machine) bool { return m.Name == n.Name && m.Running })
}

// endWatch is the last look at every changed node, when all else is done.
func (r *run) endWatch(ctx context.Context) error {
	err := r.lookAgain(ctx, len(r.journey))
	if err == nil || ctx.Err() != nil {
		return err
	}
	troubles := []error{err}
	// By now new nodes get the new Revision too.
	for _, earlier := range r.earlierBoots {
		if earlier.Revision != "" && !slices.ContainsFunc(r.journey, r.isOneWay) {
			troubles = append(troubles, r.depot.PutBoot(ctx, earlier))
		}
	}
	return errors.Join(append(troubles, r.takeBack(ctx))...)
}
