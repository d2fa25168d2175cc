package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"slipway/internal/cluster/plan"
	"slipway/internal/cluster/rollout"
	"slipway/internal/config/compile"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
	"slipway/internal/sys/diff"
)

// inPlace is one node's part of a step.
type inPlace struct {
	*node
	change revision.Change
	drain  bool
}

func (p planner) planPool(ctx context.Context, pool *compile.Pool) error {
	nodes := p.membersWhere(pool, func(n *node) bool { return n.isMember() && n.misfits() == nil })
	states := map[*node]protocol.Observation{}
	for _, n := range nodes {
		states[n] = n.seen
	}
	for _, goal := range stages(pool.Revision, nodes) {
		step := plan.Step{Action: plan.Change, Pool: pool.Name, Batch: p.batchOf(pool)}
		var parts []inPlace
		for _, n := range nodes {
			seen := states[n]
			more, err := p.upkeep(ctx, n, seen, goal)
			if err != nil {
				return err
			}
			next := goal.Inherit(seen.Revision)
			change := revision.Diff(seen.Revision, next, seen.Facts)
			if change.IsEmpty() && seen.Revision.ID == goal.ID && more == nil {
				continue
			}
			step.Include(n.Name, seen.Revision, next, change, more...)
			upgradesWorker := !n.isControlPlane() && minorOf(seen.Revision) != minorOf(goal)
			step.Drains = step.Drains || upgradesWorker
			parts = append(parts, inPlace{n, change, change.NeedsDrain() || upgradesWorker})
			states[n] = p.after(ctx, n, goal)
		}
		if parts != nil {
			p.add(step, func(r *run, ctx context.Context) error { return r.changeInPlace(ctx, pool, goal, parts) })
		}
	}
	return nil
}

func minorOf(r *revision.Revision) int {
	version, _ := versions.Parse(r.Kubernetes)
	return version.Minor
}

// stages lists the Revisions that a pool goes through. In an upgrade etcd comes
// last and alone: it cannot go back, so nothing that may fail must come with it.
func stages(final *revision.Revision, nodes []*node) []*revision.Revision {
	i := slices.IndexFunc(nodes, func(n *node) bool { return minorOf(n.seen.Revision) != minorOf(final) })
	if !final.IsControlPlane() || i < 0 {
		return []*revision.Revision{final}
	}
	old := nodes[i].seen.Revision
	oldEtcd, _ := old.Component(versions.Etcd)
	newEtcd, _ := final.Component(versions.Etcd)
	first := *final
	first.Components, first.Files = slices.Clone(final.Components), slices.Clone(final.Files)
	first.Components[slices.Index(first.Components, newEtcd)] = oldEtcd
	first.Files[slices.IndexFunc(first.Files, func(f revision.File) bool { return f.Path == newEtcd.KubeadmConfig })], _ = old.File(oldEtcd.KubeadmConfig)
	first.Seal()
	return []*revision.Revision{&first, final}
}

// after is how a node will be once it has a Revision.
func (p planner) after(ctx context.Context, n *node, goal *revision.Revision) protocol.Observation {
	agent, _ := p.supply.agent(ctx, n.Arch) // Found just before.
	seen := protocol.Observation{Revision: goal, Agent: agent.SHA256, Facts: revision.Facts{Joined: true, HooksRun: map[string][]string{}},
		Store: slices.Collect(maps.Keys(p.supply.needs(goal, n.Arch, nil)))}
	for _, hook := range goal.Hooks {
		seen.Facts.HooksRun[hook.Name] = []string{hook.Digest}
	}
	return seen
}

// upkeep lists what a node needs that is no part of a Revision.
func (p planner) upkeep(ctx context.Context, n *node, seen protocol.Observation, goal *revision.Revision) (lines []diff.Line, err error) {
	agent, err := p.supply.agent(ctx, n.Arch)
	if err != nil {
		return nil, err
	}
	if seen.Agent != agent.SHA256 {
		lines = append(lines, diff.Line{Op: diff.Tilde, What: "agent", Note: "becomes this Slipway's"})
	}
	if hasExpired(seen) {
		lines = append(lines, diff.Line{Op: diff.Tilde, What: "kubelet's certificate", Note: "has run out, and is issued anew"})
	}
	if seen.Boot.Phase == protocol.Failed {
		p.warn("%s did not finish booting: %s", n.Name, seen.Boot.Message)
	}
	for _, stored := range slices.Sorted(maps.Keys(p.need(n, goal, seen.Store))) {
		if image, _ := url.QueryUnescape(strings.TrimSuffix(path.Base(stored), ".tar")); path.Dir(stored) == paths.ExtraImageDir {
			lines = append(lines, diff.Line{Op: diff.Plus, What: "image " + image})
		}
	}
	return lines, nil
}

func hasExpired(seen protocol.Observation) bool {
	return !seen.KubeletExpiry.IsZero() && seen.KubeletExpiry.Before(time.Now())
}

func (r *run) changeInPlace(ctx context.Context, pool *compile.Pool, goal *revision.Revision, parts []inPlace) error {
	// Without the payload in the API, each node is given it directly.
	direct := r.observed.apiDown != nil || r.publish(ctx, pool.Name, goal) != nil
	touched := len(r.journey)
	if touched == 0 && r.observed.apiDown == nil && !r.New {
		granting, cancel := context.WithTimeout(ctx, 20*time.Second)
		_ = r.grantBasics(granting) // Without the rights, checks fail before the change and are excused. The change may mend the API.
		cancel()
	}
	err := rollout.Stages[inPlace]{Size: r.batchOf(pool),
		Work: func(part inPlace, turn rollout.Turn) (rollout.Outcome, error) {
			// A broken member goes first all the same, or the healthy ones would restart with none to stand in.
			turn.MayDecline = turn.MayDecline && !goal.IsControlPlane() && r.observed.apiDown == nil
			return r.changeNode(ctx, pool, goal, part, approach{Turn: turn, direct: direct})
		},
		After: func() error {
			if r.New {
				return nil // In a restore, all steps run at once.
			}
			return r.lookAgain(ctx, fanOut)
		}}.Run(parts)
	if err == nil && goal.IsControlPlane() {
		r.afterControlPlane(ctx, parts)
	}
	if err == nil || ctx.Err() != nil {
		return err
	}
	if untouched := len(parts) - (len(r.journey) - touched); untouched == 1 {
		err = fmt.Errorf("%w\n  The other node was not touched.", err) //nolint:staticcheck,revive // A sentence for the user.
	} else if untouched > 1 {
		err = fmt.Errorf("%w\n  The other %d nodes were not touched.", err, untouched) //nolint:staticcheck,revive // As above.
	}
	return errors.Join(err, r.takeBack(ctx))
}

func (r *run) afterControlPlane(ctx context.Context, parts []inPlace) {
	if _, err := r.awaitAPI(ctx, 10*time.Second); err != nil {
		return
	}
	r.observed.apiDown = nil
	if slices.ContainsFunc(parts, func(part inPlace) bool {
		return part.change.Reboot || slices.Contains(part.change.Restart, versions.APIServer)
	}) {
		r.awaitProxies(ctx)
	}
}

// makeWay sees to it that the cluster can do without the node for the change, or its undoing.
func (r *run) makeWay(ctx context.Context, part inPlace) error {
	if part.change.Reboot || slices.Contains(part.change.Restart, versions.Etcd) {
		if err := r.checkQuorumWithout(ctx, part.node); err != nil {
			return err
		}
	}
	if !part.drain {
		return nil
	}
	return r.drain(ctx, part.node, r.target.Pool(part.Pool).DrainTimeout)
}

// approach is how one node gets its change.
type approach struct {
	rollout.Turn
	// direct hands the order over on the machine.
	direct bool
}

func (r *run) changeNode(ctx context.Context, pool *compile.Pool, goal *revision.Revision, part inPlace, how approach) (rollout.Outcome, error) {
	n, began := part.node, time.Now()
	visit := r.visit(part)
	order, err := r.equip(ctx, n, goal, nil)
	if err == nil && hasExpired(n.seen) {
		err = r.enrol(ctx, pool, n)
	}
	if err == nil {
		err = r.makeWay(ctx, part)
	}
	if how.Canary {
		order.Soak, order.MayDecline = pool.Soak, how.MayDecline
	}
	if err == nil {
		err = r.upgradeAgentFirst(ctx, n, order, how.direct)
	}
	if err != nil {
		return rollout.Unproven, r.failure(n, "was not changed", began, err)
	}
	report, err := r.order(ctx, n, order, goal, how.direct)
	if part.drain && report.Phase != protocol.Failed && err == nil {
		err = r.uncordon(ctx, n)
	}
	if report.Declined && err == nil {
		r.forget(visit)
		r.reporter.Done(n.Name, "")
		r.reporter.Warn(fmt.Sprintf("%s is no canary, and changes later: %s", n.Name, report.Message))
		return rollout.Declined, nil
	}
	visit.excused = report.Excused
	if err := r.judge(n, began, report, err); err != nil {
		visit.unhealthy = report.Phase != protocol.Reverted
		return rollout.Unproven, err
	}
	visit.changed, visit.seenWell = n.seen.Revision.ID != goal.ID, time.Now()
	r.reporter.Done(n.Name, "changed in "+since(began))
	unproven := slices.Compact(slices.Concat(report.Excused, report.Untried))
	if len(unproven) == 0 {
		return rollout.Proven, nil
	}
	if how.Canary && len(r.members[pool.Name]) > 1 {
		r.reporter.Warn(fmt.Sprintf("%s is no canary, as it did not pass %s", n.Name, strings.Join(unproven, ", ")))
	}
	return rollout.Unproven, nil
}

// upgradeAgentFirst is for an order with a soak or skipped checks. An agent
// of a release that lacked them would drop both as it passes the order on.
func (r *run) upgradeAgentFirst(ctx context.Context, n *node, order protocol.Order, direct bool) error {
	if n.seen.Checks || (order.Soak == 0 && len(r.Skip) == 0) {
		return nil
	}
	report, err := r.order(ctx, n, protocol.Order{Revision: n.seen.Revision.ID, Agent: order.Agent}, nil, direct)
	if err == nil && report.Phase != protocol.Done {
		return errors.New(report.Message)
	}
	n.seen.Checks = err == nil
	return err
}
