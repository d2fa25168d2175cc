package plan

import (
	"reflect"
	"slices"

	"slipway/internal/effect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"slipway/internal/cluster/live"
	"slipway/internal/config/compile"
	"slipway/internal/config/spec"
	"slipway/internal/node/revision"
	"slipway/internal/sys/diff"
)

// includeKarpenter names the nodes that Karpenter will replace, once their pool's objects have changed.
func (p *planner) includeKarpenter(step *Step, changes []objectChange) {
	for _, pool := range p.target.Pools {
		drifts := slices.ContainsFunc(changes, func(change objectChange) bool { return p.karpenterDrift(pool, change) })
		if !drifts {
			continue
		}
		for _, n := range p.members(pool.Name) {
			step.raise(Replace, "Karpenter replaces the nodes of "+pool.Name)
			step.Replaces = append(step.Replaces, n.Name)
			step.Changes = append(step.Changes, effect.On(effect.Node, diff.Tilde, n.Name, "Karpenter replaces it").Final())
			step.Changes = append(step.Changes, p.lostWithMachine(n.Name)...)
		}
	}
}

// karpenterDrift reports whether a change makes Karpenter see a pool's nodes as drifted. A NodePool's limits do not.
func (p *planner) karpenterDrift(pool compile.Pool, change objectChange) bool {
	object := change.seen
	switch {
	case object.Addon != compile.KarpenterAddon || object.Object.GetName() != pool.Name || change.line.Op != diff.Tilde:
		return false
	case object.Next == nil:
		recorded := p.seen.Record.Pools[pool.Name]
		return revision.Hash([]any{machinesOf(p.seen.Applied, pool.Name), recorded.UserData, recorded.Marks}) !=
			revision.Hash([]any{machinesOf(p.target.Spec, pool.Name), pool.UserData, pool.Marks})
	case object.Object.GetKind() == "NodePool":
		return differsAt(object, "spec", "template")
	default:
		return differsAt(pinned(object, pool.Image), "spec")
	}
}

// pinned returns a class that follows a parameter as if it named the image that the parameter names now.
func pinned(class live.Object, image compile.Image) live.Object {
	terms, _, _ := unstructured.NestedSlice(class.Live.Object, "spec", "amiSelectorTerms")
	if reflect.DeepEqual(terms, []any{map[string]any{"ssmParameter": image.Parameter}}) {
		class.Live = class.Live.DeepCopy()
		_ = unstructured.SetNestedSlice(class.Live.Object, []any{map[string]any{"id": image.ID}}, "spec", "amiSelectorTerms") // spec is a mapping.
	}
	return class
}

func machinesOf(s *spec.ClusterSpec, name string) spec.Machines {
	for _, pool := range s.Pools {
		if pool.Name == name {
			return pool.Machines
		}
	}
	return spec.Machines{}
}
