package plan

import (
	"slices"
	"strings"

	"slipway/internal/effect"

	"slipway/internal/config/compile"
	"slipway/internal/node/revision"
	"slipway/internal/node/shape"
	"slipway/internal/sys/diff"
)

func (p *planner) planControlPlaneMachines() {
	if !p.New || p.seen.Hosted {
		return
	}
	members := p.members(revision.ControlPlanePool)
	work := CreateControlPlane{Founder: p.seen.Record.Founder}
	if !slices.Contains(Names(members), work.Founder) {
		work.Founder = members[0].Name
	}
	var lines []effect.Effect
	for _, n := range members {
		if !n.IsSilent() && n.IsToBeMade() {
			work.Nodes, lines = append(work.Nodes, n.Name), append(lines, effect.On(effect.Machine, diff.Plus, n.Name, ""))
		}
	}
	if lines != nil || work.Founder != p.seen.Record.Founder {
		p.configure("control-plane machines", work, append(lines, effect.Effect{Op: diff.Plus, What: "etcd", Note: "starts on " + work.Founder})...)
	}
}

// IsToBeMade reports whether a node lacks its machine. One that never joined and does not fit is made anew.
func (n Node) IsToBeMade() bool { return n.IsAbsent() || (!n.IsJoined() && n.ShapeDrift() != nil) }

// planMachines fills a pool before it takes any node away for replacement.
func (p *planner) planMachines(pool *compile.Pool) {
	switch {
	case p.seen.IsGrouped(pool.Name):
		p.planLaunch(pool)
		p.planReplacements(pool)
	case pool.Revision.IsControlPlane() && len(p.members(pool.Name, Node.IsJoined)) == 1:
		// A lone member has no leader election, so it must get its new Revision before it has company.
		p.planReplacements(pool)
		p.planAdditions(pool)
	default:
		p.planAdditions(pool)
		p.planReplacements(pool)
	}
}

func (p *planner) planAdditions(pool *compile.Pool) {
	nodes := p.members(pool.Name, func(n Node) bool { return !n.IsSilent() && (!n.IsJoined() || p.isFounding(n)) })
	if len(nodes) == 0 {
		return
	}
	step := Step{Action: Add, Pool: pool.Name, Nodes: Names(nodes), Reason: "the pool has too few nodes"}
	if pool.Revision.IsControlPlane() {
		step.Batch = 1
	}
	for _, n := range nodes {
		line := effect.On(effect.Node, diff.Plus, n.Name, "Kubernetes "+pool.Revision.Kubernetes)
		if !n.IsAbsent() {
			line.Op, line.Note = diff.Tilde, "has not joined yet"
		}
		step.Changes = append(step.Changes, line)
		p.needWholeStore(n.Arch)
	}
	step.Changes = append(step.Changes, hooksOf(pool)...)
	p.add(step, AddNodes{Pool: pool.Name, Nodes: step.Nodes})
}

func hooksOf(pool *compile.Pool) (lines []effect.Effect) {
	for _, hook := range pool.Revision.Hooks {
		lines = append(lines, effect.Effect{Op: diff.Plus, What: "hook " + hook.Name, OneWay: true})
	}
	return lines
}

func (p *planner) planReplacements(pool *compile.Pool) {
	nodes := p.members(pool.Name, p.needsNewMachine, func(n Node) bool { return !p.isFounding(n) })
	if len(nodes) == 0 {
		return
	}
	step := Step{Action: Recreate, Pool: pool.Name, Batch: p.batchOf(pool), Disruption: Replace, Drains: true}
	// The others may need the vote of one that has left etcd.
	for _, n := range slices.Concat(p.members(pool.Name, p.needsNewMachine, p.hasLeftEtcd), slices.DeleteFunc(nodes, p.hasLeftEtcd)) {
		var causes []string
		for _, key := range n.ShapeDrift() {
			causes = append(causes, shape.Label(key))
		}
		if p.hasLeftEtcd(n) {
			causes = append(causes, "its place in etcd, which it has left")
		}
		if step.Reason == "" {
			step.Reason = "only a new machine can change " + strings.Join(causes, " and ")
		}
		step.Nodes = append(step.Nodes, n.Name)
		for _, cause := range causes {
			step.addLine(n.Name, effect.Effect{Op: diff.Tilde, What: cause, OneWay: true})
		}
		_, lines := compareNode(n.Node, n.Seen, pool.Revision)
		for _, line := range append(lines, p.lostWithMachine(n.Name)...) {
			step.addLine(n.Name, line)
		}
		p.needWholeStore(n.Arch)
	}
	p.addReplacement(step, pool, ReplaceNodes{})
}

// addReplacement has successors come first where the pool asks for that. A node that is given up cannot wait for one.
func (p *planner) addReplacement(step Step, pool *compile.Pool, work ReplaceNodes) {
	work.Surge = pool.MaxSurge != "" && !work.Force
	if work.Surge {
		step.Batch = pool.MaxSurge.Of(len(p.members(pool.Name)))
		step.Changes = append(step.Changes, effect.Effect{Op: diff.Plus, What: "each node's successor", Note: "is Ready before the drain"})
	}
	work.Pool, work.Nodes, work.Batch = pool.Name, step.Nodes, step.Batch
	p.add(step, work)
}
