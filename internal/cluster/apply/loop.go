package apply

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"slipway/internal/cluster/live"
	"slipway/internal/cluster/observe"
	"slipway/internal/cluster/plan"
	"slipway/internal/cluster/rollout"
	"slipway/internal/state"
	"slipway/internal/sys/retry"
	"slipway/internal/sys/text"
)

// act is what sets one kind of rollout apart from the others. Only participle, outage and do must be set.
type act struct {
	// participle is for messages, as in "was not rebooted".
	participle string
	// destroys marks an act that ends the machine. It needs no agent, and its turn notes what the machine was.
	destroys bool
	// looksItself marks one that the agent refuses if it costs more than the plan said.
	looksItself bool
	// outage says what the cluster must do without.
	outage func(node) outage
	// prepare disturbs nothing.
	prepare func(context.Context, node) error
	do      func(context.Context, node, rollout.Turn) (rollout.Outcome, error)
	// before and after go around each batch.
	before, after func(ctx context.Context, batch []string) error
}

// unfit marks the failure of a node that the act has booted, as against a refusal to act.
type unfit struct{ error }

func (u unfit) Unwrap() error { return u.error }

func asUnfit(err error) error {
	if err == nil {
		return nil
	}
	return unfit{err}
}

// roll is the one loop that moves through nodes: look, drain, act, prove, soak. A canary goes first.
func (r *run) roll(ctx context.Context, names []string, pace plan.Pace, a act) error {
	untouched := len(names)
	err := rollout.InBatches(names, pace.Batch, func(batch []string, turn rollout.Turn) (rollout.Outcome, error) {
		outcome, err := r.rollBatch(ctx, batch, turn, pace, a)
		if outcome != rollout.Declined {
			untouched -= len(batch)
		}
		return outcome, err
	})
	switch {
	case err == nil || ctx.Err() != nil || untouched == 0:
		return err
	case untouched == 1:
		return errors.Join(err, sentence("The other node was not touched."))
	default:
		return errors.Join(err, sentence(fmt.Sprintf("The other %d nodes were not touched.", untouched)))
	}
}

func (r *run) rollBatch(ctx context.Context, batch []string, turn rollout.Turn, pace plan.Pace, a act) (rollout.Outcome, error) {
	// Only a canary's outcome counts, and that goes alone.
	outcome, earlier := rollout.Proven, r.nodes.fresh().Names()
	around := func(hook func(context.Context, []string) error) error {
		if hook != nil {
			if err := hook(ctx, batch); err != nil {
				return err
			}
		}
		booted := r.nodes.fresh().Where(func(n live.Node) bool { return !slices.Contains(earlier, n.Name) })
		earlier = append(earlier, booted.Names()...)
		isProof, err := r.prove(ctx, booted, batch, turn, pace)
		if !isProof {
			outcome = rollout.Unproven
		}
		return err
	}
	err := rollout.All(batch, func(name string) error { return r.notDone(ctx, name, a, r.beginTurn(ctx, name, pace, a)) })
	if err == nil {
		err = around(a.before)
	}
	if err == nil {
		err = rollout.All(batch, func(name string) error {
			own, err := r.takeTurn(ctx, name, turn, pace, a)
			if turn.Canary && own != rollout.Proven {
				outcome = own
			}
			return err
		})
	}
	if err == nil {
		err = around(a.after)
	}
	if err != nil {
		return rollout.Unproven, err
	}
	for _, name := range batch {
		r.nodes.update(name, func(n *node) { n.Turn = nil })
	}
	return outcome, r.saveTurns(batch)
}

// beginTurn takes a fresh look at a node that is to be disturbed, and notes how it is, unless an earlier run has.
func (r *run) beginTurn(ctx context.Context, name string, pace plan.Pace, a act) error {
	if n := r.nodes.get(name); a.looksItself && a.outage(n).isFree() {
		return nil
	}
	n, err := r.look(ctx, name, lookFor{removal: a.destroys})
	if err != nil || n.Turn != nil {
		return err
	}
	turn := &state.Turn{BootID: n.Seen.BootID}
	if pace.Checked && n.IsJoined() {
		turn.Excused = r.failingChecks(ctx, n)
	}
	if a.destroys {
		turn.Machine, _ = json.Marshal(n.Machine) // Plain data.
	}
	r.nodes.update(name, func(n *node) { n.Turn = turn })
	return nil
}

// look asks a node anew, as its turn may come long after the plan. It may be silent only if the plan knew that, and it is to go.
func (r *run) look(ctx context.Context, name string, why lookFor) (node, error) {
	known, patience := r.nodes.get(name), observe.Timeout
	if known.IsAbsent() {
		return known, nil
	}
	if known.Turn != nil && !why.removal {
		patience = apiTimeout // It may be rebooting.
		r.Progress(name, "finishing its turn")
	}
	err := retry.For(ctx, patience, time.Second, func(ctx context.Context) error {
		seen := observe.Node(ctx, r.Client, known.Machine).WithObject(known.Object, r.Record())
		if seen.IsSilent() && (!why.removal || !known.IsSilent()) {
			return seen.Cause
		}
		r.nodes.update(name, func(n *node) { n.Phase, n.Cause, n.Seen = seen.Phase, seen.Cause, seen.Seen })
		return nil
	})
	return r.nodes.get(name), err
}

func (r *run) takeTurn(ctx context.Context, name string, turn rollout.Turn, pace plan.Pace, a act) (_ rollout.Outcome, err error) {
	n := r.nodes.update(name, func(n *node) { n.began = time.Now() })
	if a.prepare != nil && !n.IsAbsent() {
		err = a.prepare(ctx, n)
	}
	if err == nil {
		err = r.drainAndCheck(ctx, n, a.outage(n), pace)
	}
	if err := r.notDone(ctx, name, a, err); err != nil {
		return rollout.Unproven, err
	}
	n = r.nodes.get(name)
	if n.IsAbsent() && !a.destroys {
		return rollout.Unproven, nil
	}
	// This comes before the first thing that must not happen twice.
	if err := r.saveTurns([]string{name}); err != nil {
		return rollout.Unproven, err
	}
	return a.do(ctx, n, turn)
}

// notDone says that a node was left as it was. That is no fault if its group has ended it meanwhile.
func (r *run) notDone(ctx context.Context, name string, a act, cause error) error {
	if cause == nil || errors.Is(cause, context.Canceled) {
		return cause
	}
	r.Done(name, "")
	if n := r.nodes.get(name); !n.IsAbsent() && r.isGone(ctx, n) {
		r.nodes.update(name, (*node).setAbsent)
		return nil
	}
	return fmt.Errorf("x %s was not %s: %s", name, a.participle, text.Indent(cause.Error()))
}

// lookFor says what a look at a node is for.
type lookFor struct {
	// removal is set for a node that is to go. It may stay as silent as the plan saw it.
	removal bool
}
