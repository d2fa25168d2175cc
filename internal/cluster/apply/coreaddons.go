package apply

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"slipway/internal/cluster/addon"
	"slipway/internal/cluster/observe"
	"slipway/internal/cluster/plan"
	"slipway/internal/cluster/rollout"
	"slipway/internal/config"
	"slipway/internal/config/resolve"
	"slipway/internal/kube"
	"slipway/internal/node/protocol"
	"slipway/internal/state"
)

// applyCoreAddons makes the objects anew, as the number of DNS pods may have changed since the plan.
func (r *run) applyCoreAddons(ctx context.Context, work plan.ApplyCoreAddons) error {
	defer r.Done(plan.CoreAddonsSubject, "")
	if _, err := r.AwaitAPI(ctx, 2*apiTimeout); err != nil {
		return err
	}
	controlPlane := r.nodes.where(func(n node) bool { return n.Stays && n.IsControlPlane() && !n.IsSilent() })
	made, err := observe.MakeCoreAddons(ctx, r.Client, controlPlane.live(), r.Target)
	if err != nil {
		return err
	}
	var manifests []resolve.Manifest
	if err := r.WithAPI(ctx, func(ctx context.Context, _ *kube.Client) (err error) {
		manifests, err = observe.FitCoreAddons(ctx, r.objects, made, r.Target)
		return err
	}); err != nil {
		return err
	}
	// Workloads come second: a controller that misses their account backs off.
	var basics, workloads []resolve.Manifest
	for _, m := range manifests {
		switch {
		case work.Only != nil && !slices.ContainsFunc(work.Only, entryOf(m).Matches):
		case m.Object.GetAPIVersion() == "apps/v1":
			workloads = append(workloads, m)
		default:
			basics = append(basics, m)
		}
	}
	if work.Installs {
		err = r.installCoreAddons(ctx, basics, workloads, work.SpreadsDNS)
	} else {
		err = r.changeCoreAddons(ctx, slices.Concat(basics, workloads))
	}
	if err != nil {
		return err
	}
	return r.Update(func(record *state.Record) { record.CoreAddons = work.Digest })
}

// installCoreAddons does not wait for the pods: the end of a first apply asks DNS from every node.
func (r *run) installCoreAddons(ctx context.Context, basics, workloads []resolve.Manifest, spreadsDNS bool) error {
	apply := func(m resolve.Manifest) error {
		return r.WithAPI(ctx, func(ctx context.Context, _ *kube.Client) error {
			_, err := r.objects.Apply(ctx, m.Object, false)
			return err
		})
	}
	if err := rollout.Each(basics, apply); err != nil {
		return err
	}
	return rollout.Each(workloads, func(m resolve.Manifest) error {
		if observe.IsDNS(m.Object) && r.expectedNodes() > 1 && spreadsDNS {
			// Both pods would land on the first node that is Ready, so the second waits for another.
			first := m.Object.DeepCopy()
			first.SetAnnotations(map[string]string{observe.StartingAnnotation: "true"})
			_ = unstructured.SetNestedField(first.Object, int64(1), "spec", "replicas") // spec is a mapping.
			if err := apply(resolve.Manifest{Object: first}); err != nil {
				return err
			}
			_ = addon.AwaitSecondDNSNode(ctx, r.objects, r.expectedNodes()) // A node that does not join fails its own step.
		}
		return apply(m)
	})
}

// changeCoreAddons takes the path of any other add-on, but keeps no inventory: these are never pruned.
func (r *run) changeCoreAddons(ctx context.Context, manifests []resolve.Manifest) error {
	update := r.newUpdate(plan.CoreAddonsSubject)
	update.Own = func(addon.Change, bool) error { return nil }
	for _, m := range manifests {
		change := addon.Change{Addon: m.Addon, Object: m.Object, Last: m.Last}
		if !r.skips(protocol.CheckAddons) {
			change.Timeout = config.DefaultAddonTimeout + time.Duration(len(r.Seen.NodeObjects))*30*time.Second // kube-proxy goes node by node.
		}
		update.Changes = append(update.Changes, change)
	}
	r.clusterBaseline(ctx, update)
	return update.Run(ctx)
}
