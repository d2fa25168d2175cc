package apply

import (
	"context"
	"errors"
	"fmt"
	"time"

	"slipway/internal/cluster/addon"
	"slipway/internal/cluster/live"
	"slipway/internal/cluster/observe"
	"slipway/internal/cluster/plan"
	"slipway/internal/cluster/rollout"
	"slipway/internal/state"
	"slipway/internal/sys/retry"
	"slipway/internal/sys/text"
)

// maintenance is what happens to each node of a step, once it is drained.
type maintenance struct {
	plan.Pace
	// participle is for messages, as in "was not rebooted".
	participle string
	// checked has each node pass its checks afterwards.
	checked bool
	// isDone tells a node on which an earlier run has done the work.
	isDone func(n node, turn state.Turn) bool
	// do reports whether a reboot must follow.
	do func(ctx context.Context, n node) (reboot bool, err error)
}

func (r *run) rebootNodes(ctx context.Context, work plan.RebootNodes) error {
	return r.maintain(ctx, work.Nodes, maintenance{Pace: work.Pace, participle: "rebooted", checked: r.Plan.Roll != nil,
		isDone: func(n node, turn state.Turn) bool { return n.Seen.BootID != turn.BootID },
		do:     func(context.Context, node) (bool, error) { return true, nil }})
}

func (r *run) updateNodes(ctx context.Context, work plan.UpdateNodes) error {
	return r.maintain(ctx, work.Nodes, maintenance{Pace: work.Pace, participle: "updated", checked: work.Drain,
		isDone: func(n node, turn state.Turn) bool {
			return n.Seen.BootID != turn.BootID && len(work.Packages[n.Name]) == 0
		},
		do: func(ctx context.Context, n node) (bool, error) {
			r.Progress(n.Name, "upgrading "+plan.Count(len(work.Packages[n.Name]), "package"))
			return r.Agent(n.Machine).Update(ctx, work.Packages[n.Name])
		}})
}

func (r *run) maintain(ctx context.Context, names []string, m maintenance) error {
	return rollout.Stages[string]{Size: m.Batch,
		Work: func(name string, turn rollout.Turn) (rollout.Outcome, error) {
			return r.takeTurn(ctx, name, m, turn.Canary)
		},
		After: func() error { return r.stillReady(ctx) },
	}.Run(names)
}

func (r *run) takeTurn(ctx context.Context, name string, m maintenance, isCanary bool) (rollout.Outcome, error) {
	began := time.Now()
	turn, rebootsFrom, err := r.workOn(ctx, name, m)
	if err != nil {
		r.Done(name, "")
		if r.Plan.Roll != nil && ctx.Err() == nil && r.isGone(ctx, r.nodes.get(name)) {
			return rollout.Unproven, r.endTurns(name)
		}
		return rollout.Unproven, fmt.Errorf("%s was not %s: %w", name, m.participle, err)
	}
	n := r.nodes.get(name)
	if err := r.check.AwaitBoot(ctx, n.Machine, rebootsFrom); err != nil {
		return rollout.Unproven, err
	}
	r.nodes.update(name, func(n *node) { n.isFresh = true })
	if !m.checked {
		return rollout.Proven, r.uncordon(ctx, name)
	}
	if !isCanary {
		m.Soak = 0
	}
	passedAll, err := r.returnToService(ctx, n, turn.Excused, m.Soak)
	if err != nil {
		return rollout.Unproven, err
	}
	r.Done(name, m.participle+" and checked in "+text.Since(began))
	if passedAll {
		return rollout.Proven, r.endTurns(name)
	}
	return rollout.Unproven, r.endTurns(name)
}

// returnToService lets a node take pods once it has passed its checks. Only one that cluster DNS cannot do without takes them before.
func (r *run) returnToService(ctx context.Context, n node, excused []string, soak time.Duration) (passedAll bool, err error) {
	objects, err := r.Objects(ctx)
	if err != nil {
		return false, err
	}
	isCordoned := !addon.DNSHasNowhereToGo(ctx, objects)
	if !isCordoned {
		if err := r.uncordon(ctx, n.Name); err != nil {
			return false, err
		}
	}
	passedAll, err = r.prove(ctx, live.Nodes{n.Node.Node}, excused, soak)
	if err != nil && isCordoned && ctx.Err() == nil {
		return false, errors.Join(err, sentence("It stays cordoned; the same command, or an apply, lifts that."))
	} else if err != nil {
		return false, err
	}
	if n.IsControlPlane() && r.Plan.Roll != nil {
		r.awaitProxies(ctx) // Else the next drain would move pods that no proxy hears of.
	}
	return passedAll, r.uncordon(ctx, n.Name)
}

// workOn drains a node and does the work, as far as an earlier run has not. It returns the boot that the node was told to leave, if any.
func (r *run) workOn(ctx context.Context, name string, m maintenance) (turn state.Turn, rebootsFrom string, err error) {
	turn, hasBegun := r.turnOf(name)
	n, err := r.lookAt(ctx, name, hasBegun)
	if err != nil || (hasBegun && m.isDone(n, turn)) {
		return turn, "", err
	}
	if hasBegun {
		// It is drained already, and may be on its way down with the API.
		_, apiDown := r.AwaitAPI(ctx, 5*time.Second)
		m.Drain = apiDown == nil
	} else if m.checked {
		turn.Excused = r.failingChecks(ctx, n)
	}
	err = r.checkQuorum(ctx, n, pausing)
	if err == nil && m.Drain {
		err = r.drain(ctx, name, m.DrainTimeout)
	}
	turn.BootID = n.Seen.BootID
	if err == nil {
		err = r.beginTurn(name, turn)
	}
	if err != nil {
		return turn, "", err
	}
	if reboot, err := m.do(ctx, n); err != nil || !reboot {
		return turn, "", err
	}
	_ = r.Agent(n.Machine).Reboot(ctx, turn.BootID) // Whether it happened shows in the boot id.
	return turn, turn.BootID, nil
}

// lookAt asks a node anew, as its turn may come long after the plan. One that may be rebooting gets time for that.
func (r *run) lookAt(ctx context.Context, name string, mayBeRebooting bool) (node, error) {
	patience := observe.Timeout
	if mayBeRebooting {
		patience = apiTimeout
		r.Progress(name, "finishing its turn")
	}
	err := retry.For(ctx, patience, time.Second, func(ctx context.Context) error {
		seen := observe.Node(ctx, r.Client, r.nodes.get(name).Machine)
		if !seen.IsSilent() {
			r.nodes.update(name, func(n *node) { n.Phase, n.Seen, n.Cause = seen.Phase, seen.Seen, nil })
		}
		return seen.Cause
	})
	return r.nodes.get(name), err
}
