package plan

import (
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"slipway/internal/cluster/live"
	"slipway/internal/config/builtin"
	"slipway/internal/config/resolve"
	"slipway/internal/effect"
	"slipway/internal/node/kubeobj"
	"slipway/internal/sys/diff"
)

// objectChange is an object to apply, or with Minus to prune.
type objectChange struct {
	seen live.Object
	line effect.Effect
	// waits is set for a prune that comes after the checks.
	waits bool
}

func onObject(op diff.Op, object *unstructured.Unstructured) effect.Effect {
	return effect.OnObject(op, object.GetKind(), object.GetNamespace(), object.GetName())
}

// compareAddons keeps the objects of IAM sign-in apart from the others.
func (p *planner) compareAddons() (signIn, others []objectChange, err error) {
	for _, object := range p.seen.Addons {
		line, err := p.compareObject(object)
		switch {
		case err != nil && builtin.IsOwn(object.Addon):
			return nil, nil, err
		case err != nil:
			return nil, nil, fmt.Errorf("%s: %w", object.At, err)
		case line.Op != "" && object.Addon == builtin.SignIn:
			signIn = append(signIn, objectChange{seen: object, line: line})
		case line.Op != "":
			others = append(others, objectChange{seen: object, line: line})
		}
	}
	others = append(others, p.prunes()...)
	for _, object := range p.seen.UnwantedProxy {
		others = append(others, objectChange{seen: object, line: onObject(diff.Minus, object.Object)})
	}
	p.warnOfPolicies(others)
	return signIn, others, nil
}

// compareObject returns a line with no Op if the object is as it should be.
func (p *planner) compareObject(object live.Object) (effect.Effect, error) {
	line := onObject("", object.Object)
	isFirst := p.New && p.seen.APIDown != nil
	switch {
	case (isFirst || object.UnknownKind) && p.awaitsKarpenter(object.Manifest):
	case isFirst || (object.UnknownKind && p.bringsKind(object.Object)):
		line.Op = diff.Plus
	case object.Refusal != nil:
		return line, object.Refusal
	case object.Uncompared != "":
		line.Op, line.Note = diff.Tilde, object.Uncompared
	case object.Live == nil:
		line.Op = diff.Plus
	default:
		line.Diff = diffFields(object.Hidden.MaskBoth(withoutBookkeeping(object.Live), withoutBookkeeping(object.Next)))
		if line.Diff != nil {
			line.Op, line.OneWay = diff.Tilde, object.TakesAlong != nil
		} else if object.NotReady != "" {
			// An apply that was interrupted, or that created the cluster, has restored nothing.
			p.trouble("add-on %s: %s is not ready: %s", object.Addon, line.What, object.NotReady)
		}
		if object.Object.GetKind() == "Secret" {
			line.Diff, line.Note = nil, "secret changed"
		}
	}
	if _, isOfChart := p.target.Chart(object.Addon); isOfChart && object.Last {
		line.Note = "Slipway's record of the chart"
	}
	return line, nil
}

// bringsKind reports whether the user's add-ons may define the object's kind: by
// a definition of their own, or through a controller that is about to start.
func (p *planner) bringsKind(object *unstructured.Unstructured) bool {
	return p.definesKind(object) || slices.ContainsFunc(p.target.Addons, func(m resolve.Manifest) bool {
		return m.Object.GetKind() == "Deployment" && !builtin.IsOwn(m.Addon)
	})
}

func (p *planner) definesKind(object *unstructured.Unstructured) bool {
	return slices.ContainsFunc(p.target.Addons, func(m resolve.Manifest) bool {
		group, _, _ := unstructured.NestedString(m.Object.Object, "spec", "group")
		return m.Object.GetKind() == "CustomResourceDefinition" && group == object.GroupVersionKind().Group
	})
}

// diffFields compares two objects as YAML. Most are equal, and making YAML is slow.
func diffFields(old, next map[string]any) []string {
	if reflect.DeepEqual(old, next) {
		return nil
	}
	before, _ := yaml.Marshal(old) // Both came from JSON.
	after, _ := yaml.Marshal(next)
	return diff.Text(before, after)
}

func withoutBookkeeping(object *unstructured.Unstructured) map[string]any {
	object = object.DeepCopy()
	for _, field := range []string{"managedFields", "resourceVersion", "generation"} {
		unstructured.RemoveNestedField(object.Object, "metadata", field)
	}
	unstructured.RemoveNestedField(object.Object, "status")
	return object.Object
}

// differsAt reports whether a dry run changed a field.
func differsAt(object live.Object, path ...string) bool {
	before, _, _ := unstructured.NestedFieldNoCopy(object.Live.Object, path...)
	after, _, _ := unstructured.NestedFieldNoCopy(object.Next.Object, path...)
	return !reflect.DeepEqual(before, after)
}

// stopsPods reports whether a change to an object that stays may end some of its pods.
func stopsPods(object live.Object) bool {
	switch {
	case !kubeobj.RunsPods(object.Object):
		return false
	case object.Next == nil:
		return true
	}
	before, _, _ := unstructured.NestedInt64(object.Live.Object, "spec", "replicas")
	after, _, _ := unstructured.NestedInt64(object.Next.Object, "spec", "replicas")
	return after < before || differsAt(object, "spec", "template") || differsAt(object, "spec", "containers")
}

// include adds an object's change to a step, with what it costs.
func (s *Step) include(change objectChange) {
	s.Changes = append(append(s.Changes, change.line), takenAlong(change)...)
	switch op, what := change.line.Op, change.line.What; {
	case op == diff.Minus && kubeobj.HoldsData(change.seen.Object):
		s.raise(Replace, what+" is deleted, with all that is in it")
	case change.seen.TakesAlong != nil:
		s.raise(Replace, "claims of "+what+" are deleted")
	case op == diff.Minus && change.line.OneWay && kubeobj.IsCustom(change.seen.Object):
		s.raise(Restart, "whatever runs for "+what+" may stop")
	case op == diff.Minus && kubeobj.RunsPods(change.seen.Object) && !change.seen.Last:
		s.raise(Restart, "the pods of "+what+" stop")
	case op == diff.Tilde && stopsPods(change.seen):
		s.raise(Restart, "pods of "+what+" stop")
	}
}
