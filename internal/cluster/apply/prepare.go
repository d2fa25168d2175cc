package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"slipway/internal/artifact"
	"slipway/internal/cluster/plan"
	"slipway/internal/cluster/rollout"
	"slipway/internal/state"
)

// gather gets all that can fail for reasons outside the cluster out of the way.
func (r *run) gather(ctx context.Context, work plan.Gather) error {
	defer r.Done(r.Name, "")
	if err := r.checkRegistry(ctx); err != nil {
		return err
	}
	r.stores = map[string]artifact.Set{}
	for arch, needs := range work.Needs {
		set, err := r.Supply.Gather(ctx, needs)
		if err == nil && (work.Verifies || !r.Backend.VerifiesStore) {
			err = set.Verify(ctx)
		}
		if err != nil {
			return err
		}
		r.stores[arch] = set
	}
	return nil
}

func (r *run) checkRegistry(ctx context.Context) error {
	if r.Target.Spec.Registry.URL == "" || r.Target.Images == nil {
		return nil
	}
	r.Progress(r.Name, "checking the registry")
	registry := r.Target.Registry()
	// The autoscaler may have a registry of its own.
	images := slices.DeleteFunc(r.Target.Images.List(), func(image string) bool { return !strings.HasPrefix(image, registry.Host+"/") })
	missing, err := registry.Missing(ctx, images)
	if len(missing) > 0 && err == nil {
		err = fmt.Errorf("the registry lacks %s; slipway images mirror copies them:\n  %s", plan.Count(len(missing), "image"), strings.Join(missing, "\n  "))
	}
	return err
}

func (r *run) prepareMachines(ctx context.Context) error {
	defer r.Done(r.Name, "")
	for arch, store := range r.stores {
		agent, err := r.Supply.Agent(ctx, arch)
		if err != nil {
			return err
		}
		if err := r.Backend.Machines.Prepare(ctx, store, agent); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) connect(ctx context.Context) (err error) {
	if r.Hosted {
		if err := r.Update(func(record *state.Record) { record.Founded, record.Kubernetes = true, r.Target.Kubernetes }); err != nil {
			return err
		}
	}
	if r.objects, err = r.Objects(ctx); err == nil {
		r.dispatcher = rollout.Watch(ctx, r.objects.Client, r.SigningKey())
	}
	return err
}
