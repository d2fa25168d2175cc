package plan

import (
	"maps"
	"slices"

	core "k8s.io/api/core/v1"

	"slipway/internal/effect"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/protocol"
	"slipway/internal/sys/diff"
)

var cordonLine = effect.Effect{Op: diff.Minus, What: "cordon", Note: "left by an interrupted drain"}

// canServeAgain is true of a healthy node that an interrupted apply left cordoned.
func (p *planner) canServeAgain(n Node) bool {
	return kubeobj.IsCordonedBySlipway(n.Object) && kubeobj.IsReady(n.Object) && n.IsJoined() &&
		n.Seen.Report.Phase != protocol.Failed && !p.needsNewMachine(n)
}

// planUncordon comes before any drain, or more nodes would be away than the pool allows.
func (p *planner) planUncordon() {
	for _, pool := range p.target.Pools {
		if nodes := Names(p.members(pool.Name, p.canServeAgain)); nodes != nil {
			p.add(Step{Action: Mark, Pool: pool.Name, Nodes: nodes, Changes: []effect.Effect{cordonLine}}, UncordonNodes{Nodes: nodes})
		}
	}
}

func (p *planner) planMarks() {
	hasObject := func(n Node) bool {
		return n.Object != nil && n.MayHaveRun() && n.ShapeDrift() == nil && !p.needsNewMachine(n)
	}
	for _, pool := range p.target.Pools {
		step := Step{Action: Mark, Pool: pool.Name, Disruption: Reload, Reason: "labels or taints change"}
		for _, n := range p.members(pool.Name, hasObject) {
			marked := kubeobj.WithMarks(n.Object, pool.Marks)
			lines := describeMarks(n.Object, marked)
			if kubeobj.IsCordonedBySlipway(n.Object) && !p.canServeAgain(n) {
				lines = append(lines, cordonLine)
			}
			if taints := newEvictions(n.Object, marked); taints != nil {
				step.raise(Replace, "a NoExecute taint evicts pods at once, whatever their budgets")
				lines = append(lines, p.evictedBy(n.Name, taints)...)
			}
			for _, line := range lines {
				step.addLine(n.Name, line)
			}
			if lines != nil {
				step.Nodes = append(step.Nodes, n.Name)
			}
		}
		if step.Nodes != nil {
			p.add(step, MarkNodes{Nodes: step.Nodes, Marks: pool.Marks})
		}
	}
}

// newEvictions returns the NoExecute taints that a node gets.
func newEvictions(old, next *core.Node) (taints []core.Taint) {
	for _, taint := range next.Spec.Taints {
		has := slices.ContainsFunc(old.Spec.Taints, func(t core.Taint) bool { return t.ToString() == taint.ToString() })
		if taint.Effect == core.TaintEffectNoExecute && !has {
			taints = append(taints, taint)
		}
	}
	return taints
}

func describeMarks(old, next *core.Node) []effect.Effect {
	list := func(node *core.Node) map[string]bool {
		marks := map[string]bool{}
		for key, value := range node.Labels {
			marks["label "+key+"="+value] = true
		}
		for _, taint := range node.Spec.Taints {
			marks["taint "+taint.ToString()] = true
		}
		return marks
	}
	var lines []effect.Effect
	before, after := list(old), list(next)
	for _, mark := range slices.Sorted(maps.Keys(before)) {
		if !after[mark] {
			lines = append(lines, effect.Effect{Op: diff.Minus, What: mark})
		}
	}
	for _, mark := range slices.Sorted(maps.Keys(after)) {
		if !before[mark] {
			lines = append(lines, effect.Effect{Op: diff.Plus, What: mark})
		}
	}
	if lines == nil && !maps.Equal(old.Annotations, next.Annotations) {
		lines = append(lines, effect.Effect{Op: diff.Tilde, What: "labels and taints", Note: "are noted as Slipway's"})
	}
	return lines
}
