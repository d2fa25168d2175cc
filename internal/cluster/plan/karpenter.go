package plan

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"slipway/internal/cluster/live"
	"slipway/internal/config/compile"
	"slipway/internal/config/resolve"
	"slipway/internal/config/spec"
	"slipway/internal/effect"
	"slipway/internal/node/revision"
	"slipway/internal/sys/diff"
)

// byKarpenter is like a group, but replaces its nodes by itself once their pool's objects have changed.
type byKarpenter struct{ byGroup }

func (byKarpenter) shapeFor(n Node) map[string]string { return n.Shape }

func (byKarpenter) canRemake(*compile.Pool, Node) bool { return false }

func (k byKarpenter) includeDrift(step *Step, pool *compile.Pool, changes []objectChange) {
	if !slices.ContainsFunc(changes, func(change objectChange) bool { return k.drifts(pool, change) }) {
		return
	}
	for _, n := range k.members(pool.Name) {
		step.raise(Replace, "Karpenter replaces the nodes of "+pool.Name)
		step.Replaces = append(step.Replaces, n.Name)
		step.Changes = append(step.Changes, effect.On(effect.Node, diff.Tilde, n.Name, "Karpenter replaces it").Final())
		step.Changes = append(step.Changes, k.lostWithMachine(n.Node, Disk{})...)
	}
}

// drifts reports whether a change makes Karpenter see a pool's nodes as drifted. A NodePool's limits do not.
func (k byKarpenter) drifts(pool *compile.Pool, change objectChange) bool {
	object := change.seen
	switch {
	case object.Addon != compile.KarpenterAddon || object.Object.GetName() != pool.Name || change.line.Op != diff.Tilde:
		return false
	case object.Next == nil:
		recorded := k.seen.Record.Pools[pool.Name]
		return revision.Hash([]any{machinesOf(k.seen.Applied, pool.Name), recorded.UserData, recorded.Marks}) !=
			revision.Hash([]any{machinesOf(k.target.Spec, pool.Name), pool.UserData, pool.Marks})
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

// awaitsKarpenter is for an object whose kind the API lacks. Karpenter can only
// be installed into a cluster that exists, so its absence stops no apply.
func (p *planner) awaitsKarpenter(m resolve.Manifest) bool {
	waits := m.Addon == compile.KarpenterAddon && !p.definesKind(m.Object)
	if waits && m.Object.GetKind() == "NodePool" {
		p.warn("pool %s gets no nodes, since the cluster lacks Karpenter's CRDs; turn on platform.karpenter", m.Object.GetName())
	}
	return waits
}
