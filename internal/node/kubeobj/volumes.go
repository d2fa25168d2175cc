package kubeobj

import (
	"slices"

	core "k8s.io/api/core/v1"
)

// DirOf returns the directory or the disk of a node that a volume is; "" if it lies elsewhere.
func DirOf(volume core.PersistentVolume) string {
	switch {
	case volume.Spec.Local != nil:
		return volume.Spec.Local.Path
	case volume.Spec.HostPath != nil:
		return volume.Spec.HostPath.Path
	default:
		return ""
	}
}

// LiesOn reports whether only that node can reach a volume.
func LiesOn(volume core.PersistentVolume, node string) bool {
	affinity := volume.Spec.NodeAffinity
	if affinity == nil || affinity.Required == nil {
		return false
	}
	return slices.ContainsFunc(affinity.Required.NodeSelectorTerms, func(term core.NodeSelectorTerm) bool {
		return slices.ContainsFunc(slices.Concat(term.MatchExpressions, term.MatchFields), func(r core.NodeSelectorRequirement) bool {
			return r.Operator == core.NodeSelectorOpIn && slices.Contains(r.Values, node)
		})
	})
}

// IsProvisioned reports whether a volume was made for its claim, so that a new claim would get a new one.
func IsProvisioned(volume core.PersistentVolume) bool {
	return volume.Annotations["pv.kubernetes.io/provisioned-by"] != ""
}
