package plan

import (
	"slices"

	"slipway/internal/cluster/live"
	"slipway/internal/config/compile"
	"slipway/internal/effect"
	"slipway/internal/node/revision"
	"slipway/internal/node/shape"
	"slipway/internal/provider"
	"slipway/internal/sys/diff"
)

func (p *planner) planControlPlaneMachines() {
	if !p.New || p.seen.Hosted {
		return
	}
	members := p.members(revision.ControlPlanePool)
	work := CreateControlPlane{Founder: p.founder()}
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

// byCLI makes each machine itself, under a name that outlives it.
type byCLI struct{ *planner }

func (c byCLI) unseen(machine provider.Machine) live.Node {
	n := live.NodeOn(machine, live.Absent)
	n.Object = c.seen.NodeObjects[n.Name]
	return n
}

func (byCLI) shapeFor(n Node) map[string]string { return n.Wanted.Shape }

func (byCLI) isOnItsWay(Node) bool { return false }

func (byCLI) choosesVictims() bool { return false }

func (c byCLI) planMachines(pool *compile.Pool) {
	// A lone member has no leader election, so it must get its new Revision before it has company.
	if pool.Revision.IsControlPlane() && len(c.members(pool.Name, Node.IsJoined)) == 1 {
		c.planReplacements(pool)
		c.planAdditions(pool)
		return
	}
	c.planAdditions(pool)
	c.planReplacements(pool)
}

func (byCLI) includeDrift(*Step, *compile.Pool, []objectChange) {}

// canRemake is false if the provider's own settings have changed, as it takes those from the spec.
func (byCLI) canRemake(_ *compile.Pool, n Node) bool {
	return !slices.ContainsFunc(n.ShapeDrift(), shape.IsOfProvider)
}

func (p *planner) planAdditions(pool *compile.Pool) {
	nodes := p.members(pool.Name, func(n Node) bool { return !n.IsSilent() && (!n.IsJoined() || p.isFounding(n)) })
	if len(nodes) == 0 {
		return
	}
	step := Step{Action: Add, Pool: pool.Name, Nodes: Names(nodes), Reason: "the pool has too few nodes"}
	work := AddNodes{Pool: pool.Name, Nodes: step.Nodes, Clears: !p.New, Pace: p.paceOf(pool.Name)}
	if pool.Revision.IsControlPlane() {
		step.Batch = 1
	}
	if pool.Revision.IsControlPlane() && p.New {
		work.Founder = p.founder()
	}
	if p.restore != nil {
		work.Restored = p.restore.Files
	}
	for _, n := range nodes {
		line := effect.On(effect.Node, diff.Plus, n.Name, "Kubernetes "+pool.Revision.Kubernetes)
		if !n.IsAbsent() {
			line.Op, line.Note = diff.Tilde, "has not joined yet"
		}
		step.Changes = append(step.Changes, line)
		if !n.IsAbsent() && n.IsToBeMade() {
			step.Changes, step.Drains = append(step.Changes, p.givingWay(n)...), work.Drain
		}
		if work.Clears && n.IsEmpty() && (n.Object != nil || !p.seen.HasAPI() || p.seen.Etcd.Has(n.Name)) {
			step.Changes = append(step.Changes, effect.On(effect.Remains, diff.Minus, n.Name, "its Node, and any place in etcd"))
		}
		p.needWholeStore(n.Arch)
	}
	step.Changes = append(step.Changes, hooksOf(pool)...)
	p.add(step, work)
}

// givingWay names what goes with a machine that has not joined, and does not fit.
func (p *planner) givingWay(n Node) []effect.Effect {
	machine := effect.On(effect.Machine, diff.Minus, n.Name, "no longer fits")
	return append([]effect.Effect{machine}, p.lostWithMachine(n.Node, Disk{Kept: p.seen.KeptDir})...)
}

// founder names the node that starts a new cluster's etcd.
func (p *planner) founder() string {
	names := Names(p.members(revision.ControlPlanePool))
	return names[max(slices.Index(names, p.seen.Record.Founder), 0)]
}

func hooksOf(pool *compile.Pool) (lines []effect.Effect) {
	for _, hook := range pool.Revision.Hooks {
		lines = append(lines, effect.Effect{Op: diff.Plus, What: "hook " + hook.Name, OneWay: true})
	}
	return lines
}
