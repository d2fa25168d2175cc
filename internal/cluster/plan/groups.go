package plan

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"slipway/internal/cluster/live"
	"slipway/internal/config/compile"
	"slipway/internal/config/spec"
	"slipway/internal/effect"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/provider"
	"slipway/internal/sys/diff"
)

// byGroup launches machines that join by themselves.
type byGroup struct{ *planner }

func (byGroup) unseen(machine provider.Machine) live.Node {
	n := live.NodeOn(machine, live.Unreachable)
	n.Cause = errors.New("it has just been launched")
	return n
}

func (byGroup) shapeFor(n Node) map[string]string { return n.Wanted.Shape }

func (g byGroup) isOnItsWay(n Node) bool {
	if !n.IsSilent() {
		return !n.IsJoined()
	}
	return (g.seen.HasAPI() || (g.New && g.restore == nil)) && reportOf(n).Revision == ""
}

func (byGroup) choosesVictims() bool { return true }

func (g byGroup) planMachines(pool *compile.Pool) {
	g.planLaunch(pool)
	g.planReplacements(pool)
}

func (byGroup) includeDrift(*Step, *compile.Pool, []objectChange) {}

// canRemake needs the template and the boot record from before this plan. With another size, that template would end nodes.
func (g byGroup) canRemake(pool *compile.Pool, n Node) bool {
	hasItsSize := func(old spec.Pool) bool {
		return old.Name == pool.Name && old.Size() == pool.Size && old.Most() == pool.Most
	}
	isDeployed := func(s provider.Stack) bool {
		return s.Pool == pool.Name && s.Op == diff.Tilde && !slices.ContainsFunc(s.Changes, func(line effect.Effect) bool { return line.Replaces })
	}
	return g.seen.Boots[pool.Name].Revision == n.Seen.Revision.ID &&
		slices.ContainsFunc(g.seen.Applied.Pools, hasItsSize) && slices.ContainsFunc(g.seen.Stacks, isDeployed)
}

func (p *planner) planLaunch(pool *compile.Pool) {
	step := Step{Action: Add, Pool: pool.Name, Reason: "the pool has too few nodes"}
	work := LaunchNodes{Pool: pool.Name, Goal: p.goal(pool.Revision), Unjoined: Names(p.members(pool.Name, p.isOnItsWay)), Pace: p.paceOf(pool.Name)}
	if i := slices.IndexFunc(p.seen.Stacks, func(s provider.Stack) bool { return s.Pool == pool.Name && p.comesWithPool(s) }); i >= 0 {
		work.Stack, step.Changes = new(p.seen.Stacks[i]), slices.Clone(p.seen.Stacks[i].Changes)
	} else if p.bootDiffers(pool) {
		step.Changes = []effect.Effect{p.describeBoot(pool)}
	}
	for _, n := range p.members(pool.Name, p.isOnItsWay) {
		line := effect.On(effect.Node, diff.Tilde, n.Name, "has not joined yet")
		if n.ShapeDrift() != nil {
			line.Note, step.Drains = "has not joined yet, and gives way to a new machine", true
			step.raise(Replace, "a machine that is on its way no longer fits")
			step.Changes = append(step.Changes, p.givingWay(n)...)
		}
		step.Nodes, step.Changes = append(step.Nodes, n.Name), append(step.Changes, line)
	}
	if missing := pool.Size - len(p.members(pool.Name)); missing > 0 {
		step.Changes = append(step.Changes, effect.Effect{Op: diff.Plus, What: Count(missing, "node"), Note: "Kubernetes " + pool.Revision.Kubernetes})
		for i := range missing {
			step.Nodes = append(step.Nodes, fmt.Sprintf("(new %s node %d)", pool.Name, i+1))
		}
	}
	if step.Changes == nil {
		return
	}
	if step.Nodes == nil {
		step.Action, step.Subject, step.Pool, step.Reason = Configure, "new nodes of "+pool.Name, "", ""
	} else {
		step.Changes, work.Adds = append(step.Changes, hooksOf(pool)...), true
	}
	// A group may launch a node at any time, and until this step that gets the earlier Revision.
	if earlier, exists := p.earlierNode(pool); exists && earlier.Seen.Revision.ID != pool.Revision.ID {
		work.CatchUp = ChangeOf(earlier, pool.Revision).Limit
		step.allow(work.CatchUp)
		step.Changes = append(step.Changes, effect.Effect{Op: diff.Tilde, What: "nodes launched before this step", Note: "change in place, in batches"})
	}
	p.need(pool.Revision, pool.Arch, nil)
	p.add(step, work)
}

// earlierNode is one as the pool's boot record makes it now.
func (p *planner) earlierNode(pool *compile.Pool) (live.Node, bool) {
	stored, exists := p.stored(pool.Name, p.seen.Boots[pool.Name].Revision)
	n := live.Node{Seen: protocol.Observation{Revision: stored.Revision, Facts: revision.Facts{Joined: true, HooksRun: map[string][]string{}}}}
	if !exists || stored.Revision == nil {
		return n, false
	}
	for _, hook := range stored.Revision.Hooks {
		n.Seen.Facts.HooksRun[hook.Name] = []string{hook.Digest}
	}
	return n, true
}

// bootDiffers reports whether a pool's new nodes would not yet become what the target says.
func (p *planner) bootDiffers(pool *compile.Pool) bool {
	boot := p.seen.Boots[pool.Name]
	return boot.Revision != pool.Revision.ID || revision.Hash(boot.Marks) != revision.Hash(pool.Marks) || boot.Karpenter != pool.Karpenter ||
		boot.Profile != pool.Profile || boot.RepairAfter != pool.RepairAfter || boot.Agent != p.seen.Agents[pool.Arch] ||
		!slices.Equal(boot.OrderKey, p.seen.Record.OrderKey)
}

func (p *planner) describeBoot(pool *compile.Pool) effect.Effect {
	line := effect.Effect{Op: diff.Tilde, What: "what new nodes get", Note: p.nameOf(pool.Revision)}
	if boot, exists := p.seen.Boots[pool.Name]; exists && boot.RepairAfter != pool.RepairAfter {
		line.Diff = []string{"- " + describeRepair(boot.RepairAfter), "+ " + describeRepair(pool.RepairAfter)}
	}
	// With no node, no other step shows the change.
	if earlier, exists := p.earlierNode(pool); exists && len(p.members(pool.Name)) == 0 {
		_, changes := compareNode(earlier, earlier.Seen, pool.Revision)
		for _, change := range changes {
			line.Diff = append(append(line.Diff, string(change.Op)+" "+change.What), change.Diff...)
			line.OneWay = line.OneWay || change.OneWay
		}
	}
	return line
}

func describeRepair(after time.Duration) string {
	if after == 0 {
		return "a node that is NotReady stays"
	}
	return "a node that is NotReady for " + after.String() + " is replaced"
}
