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
	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
	"slipway/internal/sys/text"
)

func (r *run) changeNodes(ctx context.Context, work plan.ChangeNodes) error {
	// Without the stored payload, each node is given it directly.
	direct := r.apiDown.Load() || r.storePayload(ctx, work.Goal) != nil
	touched := len(r.undo.changes())
	err := rollout.Stages[plan.NodeChange]{Size: work.Batch,
		Work: func(part plan.NodeChange, turn rollout.Turn) (rollout.Outcome, error) {
			// A broken member goes first all the same, or the healthy ones would restart with none to stand in.
			turn.MayDecline = turn.MayDecline && !work.Goal.IsControlPlane() && !r.apiDown.Load()
			return r.changeNode(ctx, work.Goal, part, turn, direct)
		},
		After: func() error { return r.lookAgain(ctx, rollout.FanOut) },
	}.Run(work.Nodes)
	if err == nil && work.Commits {
		r.undo.commit()
	}
	if err == nil && work.Goal.IsControlPlane() {
		return r.afterControlPlane(ctx, work.Nodes)
	}
	if err == nil || ctx.Err() != nil {
		return err
	}
	switch untouched := len(work.Nodes) - (len(r.undo.changes()) - touched); {
	case untouched == 1:
		err = errors.Join(err, sentence("The other node was not touched."))
	case untouched > 1:
		err = errors.Join(err, sentence(fmt.Sprintf("The other %d nodes were not touched.", untouched)))
	}
	return errors.Join(err, r.rollBack(ctx))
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

// makeWay sees to it that the cluster can do without the node for the change, or its undoing.
func (r *run) makeWay(ctx context.Context, part plan.NodeChange) error {
	n := r.nodes.get(part.Name)
	if part.Limit.StopsEtcd() {
		if err := r.checkQuorum(ctx, n, pausing); err != nil {
			return err
		}
	}
	if !part.Limit.Drain {
		return nil
	}
	return r.drain(ctx, n.Name, r.Target.Pool(n.Pool).DrainTimeout)
}

func (r *run) changeNode(ctx context.Context, goal *revision.Revision, part plan.NodeChange, turn rollout.Turn, direct bool) (rollout.Outcome, error) {
	name, pool, began := part.Name, r.Target.Pool(goal.Pool), time.Now()
	entry := r.undo.begin(part, pool.Name)
	order, err := r.provision(ctx, name, goal, nil)
	order.Limit = &part.Limit
	if turn.Canary {
		order.Soak, order.MayDecline = pool.Soak, turn.MayDecline
	}
	if err == nil && part.Enrol {
		err = r.enrol(ctx, name)
	}
	if err == nil {
		err = r.makeWay(ctx, part)
	}
	if err == nil {
		err = r.upgradeAgentFirst(ctx, name, order, direct)
	}
	if err != nil {
		return rollout.Unproven, r.failure(name, "was not changed", began, err)
	}
	report, err := r.order(ctx, name, order, goal, direct)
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
	if turn.Canary && len(r.nodes.members(pool.Name)) > 1 {
		r.Warn(fmt.Sprintf("%s is no canary, as it did not pass %s", name, strings.Join(unproven, ", ")))
	}
	return rollout.Unproven, nil
}

// upgradeAgentFirst is for an order with a soak or skipped checks. An agent
// of a release that lacked them would drop both as it passes the order on.
func (r *run) upgradeAgentFirst(ctx context.Context, name string, order protocol.Order, direct bool) error {
	seen := r.nodes.get(name).Seen
	if seen.Checks || (order.Soak == 0 && len(r.Skip) == 0) {
		return nil
	}
	report, err := r.order(ctx, name, protocol.Order{Revision: seen.Revision.ID, Agent: order.Agent, Limit: order.Limit}, nil, direct)
	if err != nil {
		return err
	}
	if report.Phase != protocol.Done {
		return errors.New(report.Message)
	}
	r.nodes.update(name, func(n *node) { n.Seen.Checks = true })
	return nil
}
