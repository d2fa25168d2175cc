package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"slipway/internal/artifact"
	"slipway/internal/cluster/plan"
	"slipway/internal/cluster/rollout"
	"slipway/internal/kube"
	"slipway/internal/pki"
	"slipway/internal/provider/local"
	"slipway/internal/state"
)

func (r *run) makesMachines() bool {
	return slices.ContainsFunc(r.Steps, func(s plan.Step) bool { return s.Action == plan.Add || s.Action == plan.ReplaceNodes })
}

// prepare gets all that can fail for reasons outside the cluster out of the way.
func (r *run) prepare(ctx context.Context) error {
	defer r.reporter.Done(r.Name(), "")
	if err := r.checkRegistry(ctx); err != nil {
		return err
	}
	stores, err := r.gatherSupplies(ctx)
	if err != nil {
		return err
	}
	if err := r.begin(ctx); err != nil || !r.makesMachines() {
		return err
	}
	for arch, store := range stores {
		agent, err := r.supply.agent(ctx, arch)
		if err != nil {
			return err
		}
		if err := r.provider.Prepare(ctx, store, agent); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) checkRegistry(ctx context.Context) error {
	if r.target.Spec.Registry.URL == "" || r.target.Images == nil {
		return nil
	}
	r.reporter.Progress(r.Name(), "checking the registry")
	registry := r.target.Registry()
	// The autoscaler may have a registry of its own.
	images := slices.DeleteFunc(r.target.Images.List(), func(image string) bool { return !strings.HasPrefix(image, registry.Host+"/") })
	missing, err := registry.Missing(ctx, images)
	if len(missing) > 0 && err == nil {
		err = fmt.Errorf("the registry lacks %s; slipway images mirror copies them:\n  %s", plan.Count(len(missing), "image"), strings.Join(missing, "\n  "))
	}
	return err
}

// gatherSupplies returns, by architecture, what a new machine of any pool needs.
func (r *run) gatherSupplies(ctx context.Context) (map[string]artifact.Set, error) {
	stores := map[string]artifact.Set{}
	for arch, needs := range r.needs {
		set, err := r.supply.gather(ctx, needs)
		if err != nil {
			return nil, err
		}
		// A new local cluster reads them only to build its image, and that verifies them.
		if _, bakes := r.provider.(*local.Provider); !bakes || !r.New {
			if err := set.Verify(ctx); err != nil {
				return nil, err
			}
		}
		stores[arch] = set
	}
	return stores, nil
}

// begin writes the state that lets the next apply, or a delete, take over from here.
func (r *run) begin(ctx context.Context) (err error) {
	if !r.exists {
		if r.keys, err = pki.NewKeys(); err == nil {
			err = r.store.SaveKeys(r.keys)
		}
	} else {
		r.keys, err = r.store.Keys()
	}
	if err != nil {
		return err
	}
	given, err := storable(r.target.Spec)
	if err != nil {
		return err
	}
	if err := r.update(func(record *state.Record) {
		record.Unfinished = record.Unfinished || r.makesMachines() || len(r.stacks) > 0
		if !record.Founded {
			record.Kubernetes, record.Spec, r.applied = r.target.Kubernetes, given, located(r.target.Spec)
		}
	}); err != nil {
		return err
	}
	r.exists = true
	if r.IsHosted() && !r.record.Founded {
		return nil // Its API has no address yet.
	}
	return r.connect(ctx)
}

func (r *run) connect(ctx context.Context) error {
	client, err := r.api(ctx)
	if err == nil && r.board == nil {
		r.board, r.objects = rollout.Watch(ctx, client), &kube.Objects{Client: client}
	}
	return err
}
