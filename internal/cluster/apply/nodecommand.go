package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"slipway/internal/cluster/checks"
	"slipway/internal/cluster/live"
	"slipway/internal/cluster/observe"
	"slipway/internal/cluster/plan"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/protocol"
	"slipway/internal/state"
	"slipway/internal/sys/retry"
)

func (r *run) runNodeCommand(ctx context.Context) error {
	if err := r.beginNodeCommand(ctx); err != nil {
		return err
	}
	defer r.Done(r.Name, "")
	err := r.stage(plan.Main)(ctx)
	if fresh := r.nodes.where(func(n node) bool { return n.isFresh && !n.IsAbsent() }); err == nil && len(fresh) > 0 {
		err = r.check.AwaitDNS(ctx, fresh.live())
	}
	if ctx.Err() != nil {
		return err
	}
	// Making machines sets Unfinished. It stays only if a node is half replaced.
	isHalfDone := err != nil && len(r.nodes.where(func(n node) bool { return n.isRetiring })) > 0
	if r.Record().Unfinished && !r.Seen.Record.Unfinished && !isHalfDone {
		err = errors.Join(err, r.Update(func(record *state.Record) { record.Unfinished = false }))
	}
	return errors.Join(err, r.endRoll())
}

func (r *run) beginNodeCommand(ctx context.Context) error {
	if r.Plan.Roll != nil && (len(r.Plan.Roll.Left) > 0 || r.Record().Roll != nil) {
		if err := r.Update(func(record *state.Record) { record.Roll = r.Plan.Roll }); err != nil {
			return err
		}
	}
	if !r.Plan.MakesMachines() {
		return nil
	}
	if err := r.prepare(ctx); err != nil {
		return err
	}
	return r.connect(ctx)
}

// endRoll forgets one that is through, and else says how to go on.
func (r *run) endRoll() error {
	roll := r.Record().Roll
	if r.Plan.Roll == nil || roll == nil {
		return nil
	}
	if len(roll.Left) == 0 {
		return r.Update(func(record *state.Record) {
			record.Roll, record.Unfinished = nil, record.Unfinished && !roll.EndsUnfinished
		})
	}
	var troubles []error
	for _, away := range r.Plan.Unreachable {
		troubles = append(troubles, fmt.Errorf("x %s is unreachable: %s", away.Node, away.Cause))
	}
	return errors.Join(append(troubles, sentence(fmt.Sprintf("With %s left, slipway %s goes on from here.", plan.Count(len(roll.Left), "node"), roll.Command)))...)
}

// turnOf returns how a node was when its turn began, in this run or an earlier one.
func (r *run) turnOf(name string) (turn state.Turn, hasBegun bool) {
	if r.Plan.Roll != nil {
		turn, hasBegun = r.Record().Roll.Begun[name]
	}
	return turn, hasBegun
}

// updateRoll does nothing for a plan that is none.
func (r *run) updateRoll(change func(*state.Roll)) error {
	if r.Plan.Roll == nil {
		return nil
	}
	return r.Update(func(record *state.Record) {
		if record.Roll.Begun == nil {
			record.Roll.Begun = map[string]state.Turn{}
		}
		change(record.Roll)
	})
}

// beginTurn comes before the first thing that must not happen twice.
func (r *run) beginTurn(name string, turn state.Turn) error {
	return r.updateRoll(func(roll *state.Roll) { roll.Begun[name] = turn })
}

func (r *run) endTurns(names ...string) error {
	return r.updateRoll(func(roll *state.Roll) {
		roll.Left = slices.DeleteFunc(roll.Left, func(name string) bool { return slices.Contains(names, name) })
		for _, name := range names {
			delete(roll.Begun, name)
		}
	})
}

// failingChecks names those that a node fails before its turn. They are not held against it afterwards.
func (r *run) failingChecks(ctx context.Context, n node) (names []string) {
	for _, result := range checks.Failures(r.check.Inspect(ctx, live.Nodes{n.Node.Node}, checks.Options{Owner: "apply", Skip: r.Skip, Quick: true})) {
		r.Warn("before its turn, " + result.String())
		names = append(names, result.Check)
	}
	return names
}

// prove has nodes pass their checks, and again after a soak. It reports whether they passed every one.
func (r *run) prove(ctx context.Context, nodes live.Nodes, excused []string, soak time.Duration) (passedAll bool, err error) {
	skip := slices.Concat(r.Skip, slices.DeleteFunc(slices.Clone(excused), func(name string) bool { return !slices.Contains(protocol.CheckNames, name) }))
	results := r.check.Inspect(ctx, nodes, checks.Options{Owner: "apply", Skip: skip})
	health := checks.Health{Results: slices.DeleteFunc(slices.Clone(results), func(result checks.Result) bool { return slices.Contains(excused, result.Check) })}
	if err = errors.Join(health.Err(), ctx.Err()); err != nil || soak == 0 || len(nodes) == 0 {
		return len(excused) == 0 && !slices.ContainsFunc(results, func(result checks.Result) bool { return result.Outcome != protocol.Passed }), err
	}
	r.Progress(nodes[0].Name, "soaking for "+soak.String())
	retry.Sleep(ctx, soak)
	return r.prove(ctx, nodes, excused, 0)
}

// stillReady is the look after each batch, at all nodes that have had their turn.
func (r *run) stillReady(ctx context.Context) error {
	if r.Plan.Roll == nil {
		return nil
	}
	return retry.For(ctx, time.Minute, time.Second, func(ctx context.Context) error {
		objects, err := observe.NodeObjects(ctx, r.Client)
		if err != nil {
			return err
		}
		for _, n := range r.nodes.where(func(n node) bool { return n.isFresh && !n.IsAbsent() }) {
			if !kubeobj.IsReady(objects[n.Name]) && !r.isGone(ctx, n) {
				return fmt.Errorf("x %s has had its turn, and is no longer Ready", n.Name)
			}
		}
		return nil
	})
}
