package plan

import (
	"maps"
	"slices"

	"slipway/internal/effect"
	"slipway/internal/sys/diff"
)

// removedNodes returns the nodes that go: those that must go before anything else,
// and those that go last, when their workloads have somewhere to move.
func (p *planner) removedNodes() (early, late []Node) {
	var dead, alive []Node
	for _, n := range slices.Backward(p.Nodes) {
		switch {
		case n.Stays:
		case n.IsJoined() && !p.hasLeftEtcd(n):
			alive = append(alive, n)
		default:
			dead = append(dead, n)
		}
	}
	// Removing a member of etcd needs a quorum, so those that cannot vote go while the others still do.
	for _, n := range append(dead, alive...) {
		if p.mustGoFirst(n) {
			early = append(early, n)
		} else {
			late = append(late, n)
		}
	}
	return early, late
}

func (p *planner) mustGoFirst(n Node) bool {
	hostIsReused := n.Host != "" && slices.ContainsFunc(p.Nodes, func(other Node) bool { return other.Stays && other.IsAbsent() && other.Address == n.Address })
	// A lone control-plane node runs without leader election, so it must be alone first.
	staying := p.members(n.Pool)
	shrinksToOne := n.IsControlPlane() && len(staying) == 1 && staying[0].IsJoined()
	groupShrinks := p.launcherOf(n.Pool).choosesVictims() && p.target.Pool(n.Pool) != nil
	// etcd takes no new member while one is down.
	blocksEtcd := n.IsControlPlane() && p.seen.Etcd.HasDown(n.Address)
	return hostIsReused || shrinksToOne || groupShrinks || blocksEtcd
}

func (p *planner) planRemovals(nodes []Node) {
	byPool := map[string][]Node{}
	for _, n := range nodes {
		byPool[n.Pool] = append(byPool[n.Pool], n)
	}
	for _, pool := range slices.Sorted(maps.Keys(byPool)) {
		work := RemoveNodes{Pool: pool, Nodes: Names(byPool[pool]), Pace: p.paceOf(pool), Closes: p.seen.IsGrouped(pool) && p.target.Pool(pool) == nil}
		step := Step{Action: Remove, Pool: pool, Nodes: work.Nodes, Batch: work.Batch, Disruption: Replace, Drains: true, Reason: "nodes leave the spec"}
		for _, n := range byPool[pool] {
			step.Changes = append(step.Changes, effect.On(effect.Node, diff.Minus, n.Name, "").Final())
			for _, line := range p.lostWithMachine(n.Node, Disk{}) {
				step.addLine(n.Name, line)
			}
		}
		p.add(step, work)
	}
}
