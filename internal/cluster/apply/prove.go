package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"slipway/internal/cluster/checks"
	"slipway/internal/cluster/live"
	"slipway/internal/cluster/observe"
	"slipway/internal/cluster/plan"
	"slipway/internal/cluster/rollout"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/protocol"
	"slipway/internal/state"
	"slipway/internal/sys/retry"
	"slipway/internal/sys/text"
)

// failingChecks names those that a node fails before its turn. They are not held against it, or its successor.
func (r *run) failingChecks(ctx context.Context, n node) (names []string) {
	for _, result := range checks.Failures(r.check.Inspect(ctx, live.Nodes{n.Node.Node}, checks.Options{Owner: "apply", Skip: r.Skip, Quick: true})) {
		r.Warn("before its turn, " + result.String())
		names = append(names, result.Check)
	}
	return names
}

// prove has the nodes that a batch has booted pass their checks, and a canary again after the soak. They then take pods.
// It reports whether they passed every one.
func (r *run) prove(ctx context.Context, booted live.Nodes, batch []string, turn rollout.Turn, pace plan.Pace) (isProof bool, err error) {
	var excused []string
	for _, name := range batch {
		excused = append(excused, cmp.Or(r.nodes.get(name).Turn, &state.Turn{}).Excused...)
	}
	if len(booted) == 0 {
		return true, nil
	}
	isProof = true
	if pace.Checked {
		isProof, err = r.passChecks(ctx, booted, excused)
		if err == nil && turn.Canary && pace.Soak > 0 {
			r.Progress(booted[0].Name, "soaking for "+pace.Soak.String())
			retry.Sleep(ctx, pace.Soak)
			isProof, err = r.passChecks(ctx, booted, excused)
		}
	}
	if err != nil && ctx.Err() == nil && r.nodes.get(booted[0].Name).staysCordoned {
		return false, errors.Join(err, sentence("It stays cordoned; the same command, or an apply, lifts that."))
	} else if err != nil {
		return false, asUnfit(err)
	}
	if pace.Checked && len(booted.ControlPlane()) > 0 {
		r.awaitProxies(ctx) // Else the next drain would move pods that no proxy hears of.
	}
	err = rollout.Each(booted, func(n live.Node) error {
		if own := r.nodes.update(n.Name, func(n *node) { n.isProved = pace.Checked }); own.staysCordoned {
			defer r.Done(n.Name, "back in service after "+text.Since(own.began))
			return r.uncordon(ctx, n.Name)
		}
		return nil
	})
	if err == nil && pace.Checked {
		err = r.stillReady(ctx)
	}
	return isProof, err
}

// passChecks reports whether every check has passed. One that is excused, or could not be tried, has not.
func (r *run) passChecks(ctx context.Context, nodes live.Nodes, excused []string) (passedAll bool, err error) {
	if len(excused) > 0 {
		r.needsLook.Store(true)
	}
	skip := slices.Concat(r.Skip, slices.DeleteFunc(slices.Clone(excused), func(name string) bool { return !slices.Contains(protocol.CheckNames, name) }))
	results := r.check.Inspect(ctx, nodes, checks.Options{Owner: "apply", Skip: skip})
	passedAll = len(excused) == 0 && !slices.ContainsFunc(results, func(result checks.Result) bool { return result.Outcome != protocol.Passed })
	health := checks.Health{Results: slices.DeleteFunc(results, func(result checks.Result) bool { return slices.Contains(excused, result.Check) })}
	return passedAll, errors.Join(health.Err(), ctx.Err())
}

// stillReady is the look after each batch, at all nodes that have had their turn.
func (r *run) stillReady(ctx context.Context) error {
	return retry.For(ctx, time.Minute, time.Second, func(ctx context.Context) error {
		objects, err := observe.NodeObjects(ctx, r.Client)
		if err != nil {
			return err
		}
		for _, n := range r.nodes.where(func(n node) bool { return n.isProved && n.IsJoined() }) {
			if !kubeobj.IsReady(objects[n.Name]) && !r.isGone(ctx, n) {
				return fmt.Errorf("x %s has had its turn, and is no longer Ready", n.Name)
			}
		}
		return nil
	})
}
