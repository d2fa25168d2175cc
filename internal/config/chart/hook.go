package chart

import (
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Event is what is done to a release.
type Event string

// Hooks of other events, such as delete and test, never run.
const (
	Install Event = "install"
	Upgrade Event = "upgrade"
)

// HookPhases lists when an object is meant to run, as in pre-install. It is empty for an object that is no hook.
func HookPhases(object *unstructured.Unstructured) []string { return listIn(object, "helm.sh/hook") }

// RunsOnApply reports whether one of a hook's phases is of an install or an upgrade.
func RunsOnApply(phases []string) bool {
	return slices.ContainsFunc(phases, func(phase string) bool {
		return slices.Contains([]string{"pre-install", "post-install", "pre-upgrade", "post-upgrade"}, phase)
	})
}

// HookWeight orders the hooks of one phase. To Helm, one that is no number is 0.
func HookWeight(object *unstructured.Unstructured) int {
	weight, _ := strconv.Atoi(annotation(object, "helm.sh/hook-weight"))
	return weight
}

// GoesOnSuccess reports whether a hook's object is deleted once all hooks of its phase have ended well.
func GoesOnSuccess(object *unstructured.Unstructured) bool {
	return slices.Contains(listIn(object, "helm.sh/hook-delete-policy"), "hook-succeeded") && object.GetKind() != "CustomResourceDefinition"
}

// IsKept reports whether an object is to stay when it leaves its chart.
func IsKept(object *unstructured.Unstructured) bool {
	return slices.Contains(listIn(object, "helm.sh/resource-policy"), "keep")
}

func listIn(object *unstructured.Unstructured, name string) []string {
	return strings.FieldsFunc(strings.ToLower(annotation(object, name)), func(r rune) bool { return r == ',' || r == ' ' })
}

// annotation does not use GetAnnotations, which gives none if one of them is no text.
func annotation(object *unstructured.Unstructured, name string) string {
	value, _, _ := unstructured.NestedString(object.Object, "metadata", "annotations", name)
	return value
}
