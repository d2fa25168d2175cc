package observe

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"slipway/internal/cluster/addon"
	"slipway/internal/cluster/live"
	"slipway/internal/cluster/rollout"
	"slipway/internal/config/builtin"
	"slipway/internal/config/resolve"
	"slipway/internal/kube"
	"slipway/internal/state"
)

func (o *comparison) addons(ctx context.Context) error {
	if !o.cluster.HasAPI() {
		const why = "cannot be compared while the API is down"
		for _, manifest := range o.target.Addons {
			o.found.Addons = append(o.found.Addons, live.Object{Manifest: manifest, Uncompared: why})
		}
		for _, entry := range o.obsolete() {
			o.found.Obsolete = append(o.found.Obsolete, live.Object{Manifest: manifestOf(entry), Uncompared: why})
		}
		return nil
	}
	api, err := o.Objects(ctx)
	if err != nil {
		return err
	}
	o.found.Addons = rollout.Map(o.target.Addons, func(manifest resolve.Manifest) live.Object {
		object := dryRun(ctx, api, builtin.WithAddresses(manifest, o.Backend.ServiceAddresses))
		if object.Next != nil && o.target.AddonTimeout(manifest.Addon) > 0 {
			object.NotReady, _ = addon.Cause(ctx, api, object.Object) // It is only for a warning.
		}
		return object
	})
	o.found.Obsolete = rollout.Map(o.obsolete(), func(entry state.Object) live.Object {
		object := live.Object{Manifest: manifestOf(entry)}
		object.Live, object.Refusal = api.Find(ctx, object.Object)
		if object.Refusal != nil {
			object.Uncompared = "cannot be compared now"
		}
		return object
	})
	o.findDependents(ctx, api)
	return nil
}

// obsolete lists the entries of the inventory that the target no longer has, the newest first.
func (o *comparison) obsolete() (entries []state.Object) {
	for _, entry := range slices.Backward(o.cluster.Record.Objects) {
		chart, isOfChart := o.target.Chart(entry.Addon)
		isWanted := slices.ContainsFunc(o.target.Addons, func(m resolve.Manifest) bool { return state.ObjectOf(m.Addon, m.Object).Matches(entry) })
		if !isWanted && (!isOfChart || (!chart.Held && !entry.Hook)) {
			entries = append(entries, entry)
		}
	}
	return entries
}

// manifestOf has what a hook has left go last, as a restore would run its pod again.
func manifestOf(entry state.Object) resolve.Manifest {
	return resolve.Manifest{Addon: entry.Addon, Object: entry.Reference(), Last: entry.Hook}
}

// findDependents does not fail: the run looks again, and deletes nothing that the plan did not name.
func (o *comparison) findDependents(ctx context.Context, api *kube.Objects) {
	dependents := addon.Dependents{API: api, Pruned: o.obsolete()}
	for _, objects := range [][]live.Object{o.found.Addons, o.found.Obsolete} {
		for i, object := range objects {
			var found []*unstructured.Unstructured
			var err error
			switch {
			case object.Next != nil:
				found, err = dependents.OfChange(ctx, object.Live, object.Next)
			case object.Live != nil && object.Refusal == nil && object.Uncompared == "" && addon.IsOurs(object.Live):
				found, err = dependents.OfDeletion(ctx, object.Live)
			}
			if err != nil {
				objects[i].Uncompared = "cannot be compared now"
			}
			for _, dependent := range found {
				objects[i].TakesAlong = append(objects[i].TakesAlong, state.ObjectOf("", dependent))
			}
		}
	}
}

// dryRun asks the API what it has of an object, and what it would store.
func dryRun(ctx context.Context, api *kube.Objects, manifest resolve.Manifest) live.Object {
	manifest.Object = manifest.Object.DeepCopy() // The API's client settles its namespace.
	object := live.Object{Manifest: manifest}
	var err error
	if object.Live, err = api.Get(ctx, manifest.Object); err == nil && object.Live != nil {
		// A webhook that is down must not keep the spec that mends it from being applied.
		if object.Next, err = api.Apply(ctx, manifest.Object, true); err != nil && kube.IsPassing(err) {
			return live.Object{Manifest: manifest, Live: object.Live, Uncompared: "cannot be compared now"}
		}
	}
	if err != nil {
		_, object.UnknownKind = errors.AsType[kube.UnknownKindError](err)
		object.Next, object.Refusal = nil, addon.Refusal(manifest.Object, err)
	}
	return object
}

// coreAddons leaves them uncompared if kubeadm cannot make them, as before an upgrade.
func (o *comparison) coreAddons(ctx context.Context) error {
	nodes := o.cluster.Nodes.ControlPlane().Where(func(n live.Node) bool { return n.Seen.Revision.Kubernetes == o.target.Kubernetes.String() })
	if !o.cluster.HasAPI() || len(nodes) == 0 {
		return nil
	}
	api, err := o.Objects(ctx)
	if err != nil {
		return err
	}
	made, err := MakeCoreAddons(ctx, o.Client, nodes, o.target)
	if err == nil {
		made, err = FitCoreAddons(ctx, api, made, o.target)
	}
	if err == nil {
		o.found.CoreAddons = rollout.Map(made, func(manifest resolve.Manifest) live.Object { return dryRun(ctx, api, manifest) })
	} else {
		o.Warn("cluster DNS and the proxy were not compared: " + err.Error())
	}
	return nil
}

// access makes no dry run, which an API that refuses all writes would fail.
func (o *comparison) access(ctx context.Context) error {
	if !o.cluster.HasAPI() {
		return nil
	}
	api, err := o.Objects(ctx)
	if err != nil {
		return err
	}
	objects := rollout.Map(o.target.Access, func(wanted *unstructured.Unstructured) live.Object {
		object := live.Object{Manifest: resolve.Manifest{Object: wanted.DeepCopy()}}
		object.Live, object.Refusal = api.Get(ctx, object.Object)
		return object
	})
	if !slices.ContainsFunc(objects, func(object live.Object) bool { return object.Refusal != nil }) {
		o.found.Access = objects
	}
	return nil
}
