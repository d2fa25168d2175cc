package cluster

import (
	"context"
	"errors"
	"maps"
	"slices"

	core "k8s.io/api/core/v1"

	"slipway/internal/cluster/plan"
	"slipway/internal/cluster/rollout"
	"slipway/internal/kube"
	"slipway/internal/node/kubenode"
	"slipway/internal/sys/diff"
)

func (p planner) planMarks() {
	for i := range p.target.Pools {
		pool := &p.target.Pools[i]
		step := plan.Step{Action: plan.Mark, Pool: pool.Name, Disruption: plan.Reload, Reason: "labels or taints change"}
		var nodes []*node
		for _, n := range p.membersWhere(pool, func(n *node) bool {
			return n.object != nil && (n.isMember() || n.unreachable != nil) && n.misfits() == nil
		}) {
			lines := describeMarks(n.object, kubenode.WithMarks(n.object, pool.Marks))
			for _, line := range lines {
				step.AddLine(n.Name, line)
			}
			if lines != nil {
				nodes, step.Nodes = append(nodes, n), append(step.Nodes, n.Name)
			}
		}
		if nodes != nil {
			p.add(step, func(r *run, ctx context.Context) error {
				return rollout.Each(nodes, func(n *node) error { return r.mark(ctx, n, pool.Marks) })
			})
		}
	}
}

func describeMarks(old, next *core.Node) []diff.Line {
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
	var lines []diff.Line
	before, after := list(old), list(next)
	for _, mark := range slices.Sorted(maps.Keys(before)) {
		if !after[mark] {
			lines = append(lines, diff.Line{Op: diff.Minus, What: mark})
		}
	}
	for _, mark := range slices.Sorted(maps.Keys(after)) {
		if !before[mark] {
			lines = append(lines, diff.Line{Op: diff.Plus, What: mark})
		}
	}
	if kubenode.IsCordonedBySlipway(old) {
		lines = append(lines, diff.Line{Op: diff.Minus, What: "cordon", Note: "left by an interrupted drain"})
	}
	if lines == nil && !maps.Equal(old.Annotations, next.Annotations) {
		lines = append(lines, diff.Line{Op: diff.Tilde, What: "labels and taints", Note: "are noted as Slipway's"})
	}
	return lines
}

// mark also lifts a cordon of Slipway's, as the node is then as it should be.
func (c *Cluster) mark(ctx context.Context, n *node, marks kubenode.Marks) error {
	return c.withAPI(ctx, func(ctx context.Context, client *kube.Client) error {
		return errors.Join(client.Mark(ctx, n.Name, marks), client.Uncordon(ctx, n.Name))
	})
}
