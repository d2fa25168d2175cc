package plan

import (
	"fmt"
	"slices"
	"strings"

	"slipway/internal/effect"
	"slipway/internal/state"
	"slipway/internal/sys/diff"
)

func (p *Plan) summary() string {
	switch {
	case p.Rotation != nil:
		return p.Rotation.String() + " If you go ahead, " + p.nodeSummary() + "."
	case p.IsEmpty() && p.Operation.Kind == state.NodeCommand:
		return "No node has anything to do."
	case p.IsEmpty() && p.NeedsLook:
		return "No changes. The cluster needs a look; see the warnings."
	case p.Partial:
		return "If you go ahead, the agents come back. The rest is planned once they answer."
	case p.IsEmpty():
		return "No changes. The cluster is as the spec has it."
	case len(p.Steps) == 0:
		return "No changes on the nodes that could be reached."
	case Has[DestroyMachines](p):
		return fmt.Sprintf("restore will make the cluster %s anew from the backup, with %s.", p.Cluster, Count(p.nodesThat(Add), "new node"))
	case Has[UpdateNodes](p):
		return fmt.Sprintf("If you go ahead, %s will be drained and updated, and may reboot.", Count(p.nodesThat(Change), "node"))
	case p.New:
		return fmt.Sprintf("apply will create the cluster %s, with %s.", p.Cluster, Count(p.nodesThat(Add), "node"))
	}
	return "If you go ahead, " + p.nodeSummary() + "." + p.objectSummary()
}

// count counts the different nodes that pick returns for the steps.
func (p *Plan) count(pick func(Step) []string) int {
	var nodes []string
	for _, step := range p.Steps {
		nodes = append(nodes, pick(step)...)
	}
	return len(slices.Compact(slices.Sorted(slices.Values(nodes))))
}

func (p *Plan) nodesThat(actions ...Action) int {
	return p.count(func(s Step) []string {
		if slices.Contains(actions, s.Action) {
			return s.Nodes
		}
		return nil
	})
}

func (p *Plan) nodeSummary() string {
	text := "no node changes in place"
	if changed := p.nodesThat(Change, Mark); changed > 0 {
		text = Count(changed, "node") + verb(changed, " changes", " change") + " in place"
	}
	rebooted := p.count(func(s Step) []string {
		if s.Action == Change && s.Disruption == Reboot {
			return s.Nodes
		}
		return nil
	})
	replaced := p.nodesThat(Recreate) + p.count(func(s Step) []string { return s.Replaces })
	text += "; " + clause(rebooted, "reboots", "reboot") + ", " + clause(replaced, "is replaced", "are replaced")
	if added := p.nodesThat(Add); added > 0 {
		text += ", " + clause(added, "is added", "are added")
	}
	if removed := p.nodesThat(Remove); removed > 0 {
		text += ", " + clause(removed, "is removed", "are removed")
	}
	return text
}

// objectSummary counts the Kubernetes objects of add-ons and of Slipway's own.
func (p *Plan) objectSummary() string {
	counts := map[diff.Op]int{}
	for _, step := range p.Steps {
		for _, line := range step.Changes {
			if line.Kind == effect.Object {
				counts[line.Op]++
			}
		}
	}
	var parts []string
	for _, kind := range []struct {
		op   diff.Op
		word string
	}{{diff.Plus, "created"}, {diff.Tilde, "changed"}, {diff.Minus, "deleted"}} {
		if n := counts[kind.op]; n > 0 && parts == nil {
			parts = append(parts, Count(n, "object")+" will be "+kind.word)
		} else if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", kind.word))
		}
	}
	if parts == nil {
		return ""
	}
	return " " + strings.Join(parts, ", ") + "."
}

func verb(n int, one, many string) string {
	if n > 1 {
		return many
	}
	return one
}

func clause(n int, one, many string) string {
	if n == 0 {
		return "none " + one
	}
	return fmt.Sprint(n, " ", verb(n, one, many))
}
