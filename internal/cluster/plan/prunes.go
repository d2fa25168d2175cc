package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"slipway/internal/cluster/live"
	"slipway/internal/config/builtin"
	"slipway/internal/config/problem"
	"slipway/internal/config/resolve"
	"slipway/internal/effect"
	"slipway/internal/node/kubeobj"
	"slipway/internal/sys/diff"
)

// prunes returns a change for each object that has left the spec. One that making the object again would not undo waits until last.
func (p *planner) prunes() (changes []objectChange) {
	for _, object := range p.seen.Obsolete {
		line := onObject(diff.Minus, object.Object).Final()
		switch {
		case kubeobj.HoldsData(object.Object):
			kind, isGone := kubeobj.KindOf(object.Object), object.Live == nil && object.Uncompared == ""
			// What a Namespace or a CRD still has gets lines of its own.
			line.Note, line.LosesData = "with all that is in it", !isGone && (kind == kubeobj.ClaimKind || kind == kubeobj.VolumeKind)
		case object.TakesAlong != nil:
			line.Note = "with the claims that it owns"
		case isUnknown(object):
			line.Note = "with whatever its controller keeps for it"
		case object.Uncompared != "" && kubeobj.KindOf(object.Object) == kubeobj.StatefulSetKind:
			line.Note = "may own claims"
		default:
			line.OneWay = false
		}
		// A Job that is made again runs again.
		waits := line.OneWay || object.Last || kubeobj.KindOf(object.Object) == kubeobj.JobKind || p.mayFinalize(object.Addon)
		changes = append(changes, objectChange{seen: object, line: line, waits: waits})
	}
	return changes
}

// isUnknown reports whether Slipway cannot tell what deleting an object does.
func isUnknown(object live.Object) bool {
	return kubeobj.IsCustom(object.Object) && !builtin.IsOwn(object.Addon)
}

// mayFinalize reports whether an add-on may have the controller that a pruned object's finalizers wait for.
func (p *planner) mayFinalize(addon string) bool {
	return slices.ContainsFunc(p.seen.Obsolete, func(held live.Object) bool {
		if held.Live == nil || !isUnknown(held) || len(held.Live.GetFinalizers()) == 0 {
			return false
		}
		return held.Addon == addon || slices.ContainsFunc(p.seen.Obsolete, func(crd live.Object) bool {
			return crd.Addon == addon && crd.Live != nil && kubeobj.DefinedKind(crd.Live) == kubeobj.KindOf(held.Live)
		})
	})
}

// takenAlong names what goes with a change.
func takenAlong(change objectChange) (lines []effect.Effect) {
	for _, dependent := range change.seen.TakesAlong {
		line := onObject(diff.Minus, dependent.Reference())
		if kubeobj.KindOf(dependent.Reference()) == kubeobj.ClaimKind {
			line = effect.On(effect.Claim, diff.Minus, line.Name, "")
		}
		line.Note = "goes with " + change.line.What
		lines = append(lines, line.Loss())
	}
	return lines
}

// unshrunk returns a StatefulSet's manifest with the pods that it has now.
func unshrunk(set live.Object) resolve.Manifest {
	manifest := set.Manifest
	manifest.Object = manifest.Object.DeepCopy()
	for _, field := range []string{"replicas", "ordinals"} {
		unstructured.RemoveNestedField(manifest.Object.Object, "spec", field)
		if value, isSet, _ := unstructured.NestedFieldNoCopy(set.Live.Object, "spec", field); isSet {
			_ = unstructured.SetNestedField(manifest.Object.Object, value, "spec", field) // The API has taken spec as a mapping.
		}
	}
	return manifest
}

// refuseOrphans keeps a Namespace or a CRD for as long as the spec has objects in it.
func (p *planner) refuseOrphans() error {
	var problems problem.List
	for _, leaving := range p.seen.Obsolete {
		if i := slices.IndexFunc(p.seen.Addons, func(staying live.Object) bool { return holds(leaving, staying) }); i >= 0 {
			name, staying := kubeobj.Describe(leaving.Object), p.seen.Addons[i]
			problems.Errorf(staying.At, "%s is still in the spec, but would be deleted with %s, which has left add-on %s; "+
				"put %[2]s back, or take its objects out too", kubeobj.Describe(staying.Object), name, leaving.Addon)
		}
	}
	return problems.Err()
}

func holds(holder, object live.Object) bool {
	if holder.Live != nil && kubeobj.DefinedKind(holder.Live) == kubeobj.KindOf(object.Object) {
		return true
	}
	// The API's client has settled the namespace of an object that was compared.
	namespace := object.Object.GetNamespace()
	return kubeobj.KindOf(holder.Object) == kubeobj.NamespaceKind && namespace == holder.Object.GetName()
}
