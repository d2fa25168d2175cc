package plan

import (
	"fmt"
	"slices"

	"slipway/internal/effect"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/state"
	"slipway/internal/sys/diff"
)

// planSnapshot comes before all else in a plan that cannot be undone.
func (p *planner) planSnapshot() {
	isOneWay := slices.ContainsFunc(p.Steps, func(s Step) bool {
		return slices.ContainsFunc(s.Changes, func(line effect.Effect) bool { return line.OneWay })
	})
	if !isOneWay || p.New || p.seen.Hosted || !p.seen.HasQuorum() {
		return
	}
	p.addFirst(TakeSnapshot{MayFail: !p.seen.HasAPI()}, effect.Effect{Op: diff.Plus, What: "snapshot of etcd", Note: "kept with the state"})
}

func (p *planner) addFirst(work Work, lines ...effect.Effect) {
	later := p.Steps
	p.Steps, p.stage = nil, Safeguard
	p.configure("backup", work, lines...)
	p.Steps = append(p.Steps, later...)
}

// planRecord shows what only the state holds, and later commands go by.
func (p *planner) planRecord() {
	var lines []effect.Effect
	if protected := p.target.Spec.DeletionProtection; protected != p.seen.Applied.DeletionProtection {
		lines = append(lines, effect.Effect{Op: diff.Tilde, What: "deletionProtection", Note: fmt.Sprint(protected)})
	}
	isBehind := p.seen.Record.HasReached(state.MakingMachines) || len(p.seen.Record.Pools) != len(p.target.Pools)
	for _, pool := range p.target.Pools {
		recorded, isKnown := p.seen.Record.Pools[pool.Name]
		isBehind = isBehind || recorded.Revision != pool.Revision.ID
		if isKnown && recorded.DrainTimeout != pool.DrainTimeout {
			lines = append(lines, effect.Effect{Op: diff.Tilde, What: "drainTimeout of " + pool.Name, Note: pool.DrainTimeout.String()})
		}
	}
	if isBehind && len(p.Steps) == 0 {
		lines = append(lines, effect.Effect{Op: diff.Tilde, What: "the last apply", Note: "was interrupted, and will be finished"})
	}
	if lines != nil {
		p.configure("state", RecordSpec{}, lines...)
	}
}

// planOrders is for nodes that are away. The plan cannot see them, so their order holds them to what needs no CLI.
func (p *planner) planOrders() {
	isAway := func(n Node) bool {
		return n.IsSilent() && !p.isOnItsWay(n) && n.Object != nil && n.Object.Annotations[protocol.NumberAnnotation] == protocol.Number
	}
	for _, pool := range p.target.Pools {
		nodes := Names(p.members(pool.Name, isAway, func(n Node) bool {
			waiting := kubeobj.Annotation[protocol.Order](n.Object, protocol.OrderAnnotation)
			return reportOf(n).Revision != pool.Revision.ID || waiting.Sequence > reportOf(n).Sequence
		}))
		if nodes == nil {
			continue
		}
		// Many at once is for workers, and only after a canary.
		if pool.Revision.IsControlPlane() || len(p.members(pool.Name, Node.IsJoined)) == 0 {
			nodes = nodes[:1]
		}
		step := Step{Action: Configure, Subject: "orders for " + pool.Name, Disruption: Restart, Reason: "at most, when they return"}
		for _, name := range nodes {
			step.Changes = append(step.Changes, effect.Effect{Op: diff.Plus, What: "order for " + name, Note: "waits for the node",
				OneWay: mayBeOneWay(pool.Revision)})
			p.planAwayMounts(&step, name, pool.Revision)
		}
		p.add(step, LeaveOrders{Revision: pool.Revision.ID, Nodes: nodes, Limit: protocol.Limit{AnyRestart: true, Stops: true}})
	}
}

// planAwayMounts goes by the Revision that the node last reported. If that is not stored, any mount may be new.
func (p *planner) planAwayMounts(step *Step, name string, goal *revision.Revision) {
	n, _ := p.seen.Nodes.Find(name)
	reported := p.seen.StoredRevision(n.Pool, reportOf(Node{Node: n}).Revision)
	step.Changes = append(step.Changes, p.hiddenBy(step, n, DiskInPlace(reported, goal))...)
}

// mayBeOneWay is for a node whose present Revision is not known.
func mayBeOneWay(r *revision.Revision) bool {
	return len(r.Hooks)+len(r.Packages) > 0 || slices.ContainsFunc(r.Files, func(f revision.File) bool { return f.OneWay != "" })
}
