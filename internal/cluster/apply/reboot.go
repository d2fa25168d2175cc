package apply

import (
	"context"

	"slipway/internal/cluster/addon"
	"slipway/internal/cluster/plan"
	"slipway/internal/cluster/rollout"
)

func (r *run) rebootNodes(ctx context.Context, work plan.RebootNodes) error {
	isDone := func(n node) bool { return n.Seen.BootID != n.Turn.BootID }
	return r.maintain(ctx, work.Nodes, work.Pace, "rebooted", isDone, func(node) (bool, error) { return true, nil })
}

func (r *run) updateNodes(ctx context.Context, work plan.UpdateNodes) error {
	isDone := func(n node) bool { return n.Seen.BootID != n.Turn.BootID && len(work.Packages[n.Name]) == 0 }
	return r.maintain(ctx, work.Nodes, work.Pace, "updated", isDone, func(n node) (bool, error) {
		r.Progress(n.Name, "upgrading "+plan.Count(len(work.Packages[n.Name]), "package"))
		return r.Agent(n.Machine).Update(ctx, work.Packages[n.Name])
	})
}

// maintain does work on drained nodes, and reboots those for which it says so. isDone tells one on which an earlier run has done it.
func (r *run) maintain(ctx context.Context, names []string, pace plan.Pace, participle string, isDone func(node) bool, work func(node) (bool, error)) error {
	a := act{participle: participle}
	a.outage = func(n node) outage {
		if n.IsAbsent() || isDone(n) {
			return noOutage
		}
		// A lone member whose turn was interrupted is drained already, and may be on its way down with the API.
		return outage{etcd: pausing, drain: pace.Drain && (!r.isOnlyCopy(n) || r.hasAPI(ctx)), disk: plan.WholeDisk}
	}
	a.do = func(ctx context.Context, n node, _ rollout.Turn) (rollout.Outcome, error) {
		rebootsFrom := ""
		if !isDone(n) {
			reboots, err := work(n)
			if err != nil {
				return rollout.Unproven, r.notDone(ctx, n.Name, a, err)
			}
			if reboots {
				rebootsFrom = n.Seen.BootID
				_ = r.Agent(n.Machine).Reboot(ctx, rebootsFrom) // Whether it happened shows in the boot id.
			}
		}
		return rollout.Proven, r.awaitReturn(ctx, n, rebootsFrom)
	}
	return r.roll(ctx, names, pace, a)
}

// awaitReturn leaves a node cordoned until it is proved. Only one that cluster DNS cannot do without takes pods before.
func (r *run) awaitReturn(ctx context.Context, n node, earlierBoot string) error {
	if err := r.check.AwaitBoot(ctx, n.Machine, earlierBoot); err != nil {
		return err
	}
	objects, err := r.Objects(ctx)
	if err != nil {
		return err
	}
	isNeeded := addon.DNSHasNowhereToGo(ctx, objects)
	r.nodes.update(n.Name, func(n *node) { n.isFresh, n.staysCordoned = true, !isNeeded })
	if isNeeded {
		return r.uncordon(ctx, n.Name)
	}
	return nil
}
