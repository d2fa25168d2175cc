package chart

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"slipway/internal/node/revision"
)

// Hidden holds the values in a chart's objects that no plan may show. A template can
// transform a secret at will, so they are found by rendering again with a decoy in its
// place. That also finds what the chart makes up, or looks up in the cluster.
type Hidden map[string]bool

// FindHidden returns the values of the objects that those of the decoy lack.
func FindHidden(objects, decoy []*unstructured.Unstructured) Hidden {
	hidden := Hidden{}
	for _, object := range objects {
		if object.GetKind() != "Secret" { // Nothing of those is shown anyway.
			eachValue(object.Object, func(value string) { hidden[value] = true })
		}
	}
	for _, object := range decoy {
		eachValue(object.Object, func(value string) { delete(hidden, value) })
	}
	for _, object := range objects {
		for _, name := range []string{object.GetAPIVersion(), object.GetKind(), object.GetNamespace(), object.GetName()} {
			delete(hidden, name)
		}
	}
	return hidden
}

// eachValue visits every text and number.
func eachValue(value any, visit func(string)) {
	switch value := value.(type) {
	case map[string]any:
		for _, inner := range value {
			eachValue(inner, visit)
		}
	case []any:
		for _, inner := range value {
			eachValue(inner, visit)
		}
	case string, int64, float64:
		visit(fmt.Sprint(value))
	}
}

// Values lists every text and number in a chart's values.
func Values(values map[string]any) (all []string) {
	eachValue(values, func(value string) { all = append(all, value) })
	return all
}

// Decoy returns values of the same shape, with every letter and digit changed.
func Decoy(value any) any {
	switch value := value.(type) {
	case map[string]any:
		decoy := map[string]any{}
		for key, inner := range value {
			decoy[key] = Decoy(inner)
		}
		return decoy
	case []any:
		decoy := make([]any, len(value))
		for i, inner := range value {
			decoy[i] = Decoy(inner)
		}
		return decoy
	case string:
		return strings.Map(nextOfItsKind, value) + endIfUnchanged(value)
	case int64:
		return value + 1
	case float64:
		return value + 1
	default:
		return value
	}
}

func nextOfItsKind(r rune) rune {
	for _, kind := range [][2]rune{{'a', 'z'}, {'A', 'Z'}, {'0', '9'}} {
		if first, last := kind[0], kind[1]; r >= first && r <= last {
			return first + (r-first+1)%(last-first+1)
		}
	}
	return r
}

// endIfUnchanged is for a text such as a password of punctuation alone.
func endIfUnchanged(text string) string {
	if text != "" && strings.Map(nextOfItsKind, text) == text {
		return "x"
	}
	return ""
}

// Mask returns an object's fields without the hidden values.
func (h Hidden) Mask(fields map[string]any) map[string]any {
	masked, _ := h.MaskBoth(fields, fields)
	return masked
}

// MaskBoth is Mask for the two sides of a diff. What stands in the place of a hidden
// value is masked too, and the result still differs where a hidden value does.
func (h Hidden) MaskBoth(old, next map[string]any) (maskedOld, maskedNext map[string]any) {
	maskedOld, _ = h.mask(old, next, revision.Masked).(map[string]any)
	maskedNext, _ = h.mask(next, old, "[another secret]").(map[string]any)
	return maskedOld, maskedNext
}

func (h Hidden) mask(value, other any, ifDifferent string) any {
	switch value := value.(type) {
	case map[string]any:
		others, _ := other.(map[string]any)
		masked := maps.Clone(value)
		for key := range value {
			masked[key] = h.mask(value[key], others[key], ifDifferent)
		}
		return masked
	case []any:
		others, _ := other.([]any)
		masked := slices.Clone(value)
		for i := range value {
			masked[i] = h.mask(value[i], counterpart(value[i], i, others), ifDifferent)
		}
		return masked
	}
	switch {
	case !h.has(value) && !h.has(other):
		return value
	case other == nil || reflect.DeepEqual(value, other):
		return revision.Masked
	default:
		return ifDifferent
	}
}

func (h Hidden) has(value any) bool { return value != nil && h[fmt.Sprint(value)] }

// counterpart finds a list's item in another list: by its name, if it has one, and else by its place.
func counterpart(item any, i int, others []any) any {
	nameOf := func(item any) string {
		fields, _ := item.(map[string]any)
		name, _ := fields["name"].(string)
		return name
	}
	if name := nameOf(item); name != "" {
		i = slices.IndexFunc(others, func(other any) bool { return nameOf(other) == name })
	}
	if i < 0 || i >= len(others) {
		return nil
	}
	return others[i]
}
