package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"slipway/internal/cluster/addon"
	"slipway/internal/cluster/plan"
	"slipway/internal/config/compile"
	"slipway/internal/config/resolve"
	"slipway/internal/kube"
	"slipway/internal/state"
	"slipway/internal/sys/diff"
)

// objectChange is an object to apply, or with Minus to prune.
type objectChange struct {
	resolve.Manifest
	line diff.Line
}

// objectChanges keeps Slipway's own apart, as nodes need them before they change.
type objectChanges struct{ own, users []objectChange }

func inventoryEntry(m resolve.Manifest) state.Object {
	return state.Object{Addon: m.Addon, APIVersion: m.Object.GetAPIVersion(), Kind: m.Object.GetKind(), Namespace: m.Object.GetNamespace(), Name: m.Object.GetName()}
}

func objectOf(entry state.Object) *unstructured.Unstructured {
	return addon.Reference(entry.APIVersion, entry.Kind, entry.Namespace, entry.Name)
}

// sameObject ignores the API version. Only an object of the whole cluster is
// recorded with no namespace, whichever one its manifest may name.
func sameObject(written, recorded state.Object) bool {
	return path.Dir(written.APIVersion) == path.Dir(recorded.APIVersion) && written.Kind == recorded.Kind && written.Name == recorded.Name &&
		(recorded.Namespace == "" || recorded.Namespace == cmp.Or(written.Namespace, meta.NamespaceDefault))
}

func (p planner) compareObjects(ctx context.Context) (result objectChanges, err error) {
	changes := make([]objectChange, len(p.target.Addons))
	objects := &kube.Objects{}
	if p.observed.apiDown == nil {
		if objects.Client, err = p.api(ctx); err != nil {
			return result, err
		}
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for i, manifest := range p.target.Addons {
		group.Go(func() (err error) {
			changes[i].Manifest = manifest
			changes[i].line, err = p.compareObject(groupCtx, objects, manifest)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return result, err
	}
	for _, change := range changes {
		if change.line.Op != "" && change.Addon == compile.SignInAddon {
			result.own = append(result.own, change)
		} else if change.line.Op != "" {
			result.users = append(result.users, change)
		}
	}
	result.users = append(result.users, p.obsoleteObjects()...)
	return result, nil
}

// compareObject returns a line with no Op if the object is as it should be.
func (p planner) compareObject(ctx context.Context, objects *kube.Objects, m resolve.Manifest) (diff.Line, error) {
	switch {
	case objects.Client != nil:
	case !p.New:
		return diff.Line{Op: diff.Tilde, What: addon.Describe(m.Object), Note: "cannot be compared while the API is down"}, nil
	case p.awaitsKarpenter(m):
		return diff.Line{}, nil
	default:
		return diff.Line{Op: diff.Plus, What: addon.Describe(m.Object)}, nil
	}
	live, err := objects.Get(ctx, m.Object)
	line := diff.Line{What: addon.Describe(m.Object)}
	_, isUnknown := errors.AsType[kube.UnknownKindError](err)
	if isUnknown && p.awaitsKarpenter(m) {
		return line, nil
	}
	if (live == nil && err == nil) || (isUnknown && p.bringsKind(m.Object)) {
		line.Op = diff.Plus
		return line, nil
	}
	var next *unstructured.Unstructured
	if err == nil {
		// A webhook that is down must not keep the spec that mends it from being applied.
		if next, err = objects.Apply(ctx, m.Object, true); err != nil && kube.IsPassing(err) {
			return diff.Line{Op: diff.Tilde, What: line.What, Note: "cannot be compared now"}, nil
		}
	}
	if err != nil {
		return line, objectError(m, err)
	}
	line.Diff = diff.Text(withoutBookkeeping(live), withoutBookkeeping(next))
	if line.Diff != nil {
		line.Op = diff.Tilde
	} else if p.timeoutOf(m.Addon) > 0 {
		// An apply that was interrupted, or that created the cluster, has restored nothing.
		if cause, err := addon.Cause(ctx, objects, m.Object); err == nil && cause != "" {
			p.warn("add-on %s: %s is not ready: %s", m.Addon, line.What, cause)
		}
	}
	if m.Object.GetKind() == "Secret" {
		line.Diff, line.Note = nil, "secret changed"
	}
	return line, nil
}

func objectError(m resolve.Manifest, err error) error {
	if compile.IsOwnAddon(m.Addon) {
		return addon.Refusal(m.Object, err)
	}
	return fmt.Errorf("%s: %w", m.At, addon.Refusal(m.Object, err))
}

// bringsKind reports whether the user's add-ons may define the object's kind: by
// a definition of their own, or through a controller that is about to start.
func (p planner) bringsKind(object *unstructured.Unstructured) bool {
	return p.definesKind(object) || slices.ContainsFunc(p.target.Addons, func(m resolve.Manifest) bool {
		return m.Object.GetKind() == "Deployment" && !compile.IsOwnAddon(m.Addon)
	})
}

func (p planner) definesKind(object *unstructured.Unstructured) bool {
	return slices.ContainsFunc(p.target.Addons, func(m resolve.Manifest) bool {
		group, _, _ := unstructured.NestedString(m.Object.Object, "spec", "group")
		return m.Object.GetKind() == "CustomResourceDefinition" && group == object.GroupVersionKind().Group
	})
}

// awaitsKarpenter is for an object whose kind the API lacks. Karpenter can only
// be installed into a cluster that exists, so its absence stops no apply.
func (p planner) awaitsKarpenter(m resolve.Manifest) bool {
	waits := m.Addon == compile.KarpenterAddon && !p.definesKind(m.Object)
	if waits && m.Object.GetKind() == "NodePool" {
		p.warn("pool %s gets no nodes, since the cluster lacks Karpenter's CRDs; install Karpenter, as under addons, and apply again", m.Object.GetName())
	}
	return waits
}

func withoutBookkeeping(object *unstructured.Unstructured) []byte {
	object = object.DeepCopy()
	for _, field := range []string{"managedFields", "resourceVersion", "generation"} {
		unstructured.RemoveNestedField(object.Object, "metadata", field)
	}
	unstructured.RemoveNestedField(object.Object, "status")
	text, _ := yaml.Marshal(object.Object) // It came from JSON.
	return text
}

func (p planner) obsoleteObjects() []objectChange {
	var changes []objectChange
	for _, entry := range slices.Backward(p.record.Objects) {
		if slices.ContainsFunc(p.target.Addons, func(m resolve.Manifest) bool { return sameObject(inventoryEntry(m), entry) }) {
			continue
		}
		line := diff.Line{Op: diff.Minus, What: addon.Describe(objectOf(entry))}
		if entry.Kind == "Namespace" || entry.Kind == "CustomResourceDefinition" || entry.Kind == "PersistentVolumeClaim" {
			line.Note, line.OneWay = "with all that is in it", true
		}
		changes = append(changes, objectChange{resolve.Manifest{Addon: entry.Addon, Object: objectOf(entry)}, line})
	}
	return changes
}

func (p planner) planObjects(subject string, changes []objectChange) {
	if len(changes) == 0 {
		return
	}
	step := plan.Step{Action: plan.Configure, Subject: subject, Disruption: plan.Reload}
	for _, change := range changes {
		step.Changes = append(step.Changes, change.line)
	}
	p.add(step, func(r *run, ctx context.Context) error {
		if r.observed.apiDown != nil && !r.New && changes[0].Addon == compile.SignInAddon {
			return nil // A later step must mend the API first; the next apply compares these.
		}
		if _, err := r.awaitAPI(ctx, 2*apiTimeout); err != nil {
			return err
		}
		defer r.reporter.Done(subject, "")
		return r.changeObjects(ctx, subject, changes)
	})
}

// Addons lists the objects that add-ons brought.
func (c *Cluster) Addons() []state.Object { return c.record.Objects }
