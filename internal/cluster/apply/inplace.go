package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"slipway/internal/cluster/plan"
	"slipway/internal/cluster/rollout"
	"slipway/internal/node/protocol"
	"slipway/internal/node/versions"
	"slipway/internal/sys/text"
)

func (r *run) changeNodes(ctx context.Context, work plan.ChangeNodes) error {
	// Without the stored payload, each node is given it directly.
	direct := r.apiDown.Load() || r.storePayload(ctx, work.Goal.Revision) != nil
	var names []string
	parts := map[string]plan.NodeChange{}
	for _, part := range work.Nodes {
		names, parts[part.Name] = append(names, part.Name), part
	}
	// Each agent proves and soaks its own change, so that it can go back with no CLI.
	err := r.roll(ctx, names, work.Pace, act{participle: "changed", looksItself: true,
		outage: func(n node) outage { return outageOf(parts[n.Name]) },
		prepare: func(ctx context.Context, n node) error {
			if err := r.provision(ctx, n.Name, work.Goal, nil); err != nil || !parts[n.Name].Enrol {
				return err
			}
			return r.enrol(ctx, n.Name, enrolAs{marks: r.Target.Pool(n.Pool).Marks})
		},
		do: func(ctx context.Context, n node, turn rollout.Turn) (rollout.Outcome, error) {
			// A broken member goes first all the same, or the healthy ones would restart with none to stand in.
			turn.MayDecline = turn.MayDecline && !n.IsControlPlane() && !r.apiDown.Load()
			return r.changeNode(ctx, work, parts[n.Name], turn, direct)
		},
		after: func(ctx context.Context, _ []string) error { return r.lookAgain(ctx, rollout.FanOut) },
	})
	if err != nil && ctx.Err() == nil {
		return errors.Join(err, r.rollBack(ctx, nil))
	} else if err != nil {
		return err
	}
	if work.Commits {
		r.undo.commit()
	}
	if work.Goal.IsControlPlane() {
		return r.afterControlPlane(ctx, work.Nodes)
	}
	return nil
}

// sentence is a line for the user, set in under a failure.
func sentence(text string) error { return errors.New("  " + text) }

func (r *run) afterControlPlane(ctx context.Context, parts []plan.NodeChange) error {
	if _, err := r.AwaitAPI(ctx, 10*time.Second); err != nil {
		return ctx.Err() // The steps that need the API say so.
	}
	r.apiDown.Store(false)
	if slices.ContainsFunc(parts, func(part plan.NodeChange) bool {
		return part.Limit.Reboot || slices.Contains(part.Limit.Restarts, versions.APIServer)
	}) {
		r.awaitProxies(ctx)
	}
	return nil
}

// outageOf holds for a change, and for its undoing.
func outageOf(part plan.NodeChange) outage {
	o := outage{drain: part.Limit.Drain, disk: part.Disk}
	if part.Limit.StopsEtcd() {
		o.etcd = pausing
	}
	return o
}

func (r *run) changeNode(ctx context.Context, work plan.ChangeNodes, part plan.NodeChange, turn rollout.Turn, direct bool) (rollout.Outcome, error) {
	n, goal := r.nodes.get(part.Name), work.Goal.Revision
	name, order, began, entry := n.Name, n.order, n.began, r.undo.begin(part, n.Pool, work.Pace)
	order.Limit = part.Limit
	if turn.Canary {
		order.Soak, order.MayDecline = work.Soak, turn.MayDecline
	}
	report, err := r.deliver(ctx, name, delivery{order: order, payload: goal, direct: direct})
	if part.Limit.Drain && report.Phase != protocol.Failed && err == nil {
		err = r.uncordon(ctx, name)
	}
	if report.Declined && err == nil {
		r.undo.forget(entry)
		r.Done(name, "")
		r.Warn(fmt.Sprintf("%s is no canary, and changes later: %s", name, report.Message))
		return rollout.Declined, nil
	}
	err = r.judge(name, began, report, err)
	r.undo.update(entry, func(c *nodeChange) {
		c.excused, c.unhealthy = report.Excused, err != nil && report.Phase != protocol.Reverted
		if report.Phase == protocol.Done {
			c.changed, c.seenWell = part.From != goal.ID, time.Now()
		}
	})
	if err != nil {
		return rollout.Unproven, err
	}
	r.Done(name, "changed in "+text.Since(began))
	unproven := slices.Compact(slices.Concat(report.Excused, report.Untried))
	if len(unproven) == 0 {
		return rollout.Proven, nil
	}
	if turn.Canary && len(r.nodes.members(n.Pool)) > 1 {
		r.Warn(fmt.Sprintf("%s is no canary, as it did not pass %s", name, strings.Join(unproven, ", ")))
	}
	return rollout.Unproven, nil
}
