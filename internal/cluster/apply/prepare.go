package apply

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"slipway/internal/artifact"
	"slipway/internal/cluster/plan"
	"slipway/internal/cluster/rollout"
	"slipway/internal/config"
	"slipway/internal/node/revision"
	"slipway/internal/pki"
	"slipway/internal/state"
)

// prepare gets all that can fail for reasons outside the cluster out of the way.
func (r *run) prepare(ctx context.Context) error {
	defer r.Done(r.Name, "")
	if err := r.checkRegistry(ctx); err != nil {
		return err
	}
	stores, err := r.gatherSupplies(ctx)
	if err != nil {
		return err
	}
	if err := r.begin(); err != nil {
		return err
	}
	if err := r.witness.Begin(); err != nil || !r.Plan.MakesMachines() {
		return err
	}
	for arch, store := range stores {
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

// gatherSupplies returns, by architecture, what a new machine of any pool needs.
func (r *run) gatherSupplies(ctx context.Context) (map[string]artifact.Set, error) {
	stores := map[string]artifact.Set{}
	for arch, needs := range r.Plan.Needs {
		set, err := r.Supply.Gather(ctx, needs)
		if err != nil {
			return nil, err
		}
		if !r.Backend.VerifiesStore || !r.Plan.New {
			if err := set.Verify(ctx); err != nil {
				return nil, err
			}
		}
		stores[arch] = set
	}
	return stores, nil
}

// begin writes the state that lets the next apply, or a delete, take over from here.
func (r *run) begin() (err error) {
	if err := r.takeKeys(); err != nil {
		return err
	}
	if r.Plan.Rotation != nil {
		return nil
	}
	given, err := json.Marshal(config.Located(r.Target.Spec))
	if err != nil {
		return err
	}
	sealedTo := r.seal()
	return r.Update(func(record *state.Record) {
		record.Restoring = record.Restoring || r.Backup != nil
		record.Unfinished = record.Unfinished || r.Plan.MakesMachines() || len(r.Seen.Stacks) > 0
		record.Rewriting = record.Rewriting || plan.Has[plan.RewriteSecrets](r.Plan)
		record.CA, record.TokenKey, record.Seal = r.keys[pki.ClusterCA+".crt"], r.keys["sa.pub"], sealedTo
		if !r.Plan.NodeCommand || record.OrderKey != nil { // Else the stored payloads would no longer verify.
			record.OrderKey = r.SigningKey().Public()
		}
		if record.Roll != nil && !r.Plan.NodeCommand {
			record.Roll.EndsUnfinished = false
		}
		if !record.Founded {
			record.Kubernetes, record.Etcd, record.Spec, record.Keyring = r.Target.Kubernetes, r.Target.Etcd, given, r.Target.Keyring
		}
	})
}

// connect comes after the foundation, as only then has a hosted API an address.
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

// applied changes a record to that of an apply that has ended well.
func (r *run) applied(record *state.Record) {
	record.Spec, _ = json.Marshal(config.Located(r.Target.Spec)) // It was decoded from text.
	record.Kubernetes, record.Etcd, record.Unfinished, record.Restoring = r.Target.Kubernetes, r.Target.Etcd, false, false
	record.Keyring, record.Rewriting, record.Input = r.Target.Keyring, false, r.Target.Recorder.ID()
	record.Pools = map[string]state.Pool{}
	for _, pool := range r.Target.Pools {
		record.Pools[pool.Name] = state.Pool{Revision: pool.Revision.ID, UserData: pool.UserData, DrainTimeout: pool.DrainTimeout, Marks: pool.Marks,
			Image: pool.Image.ID, ImageParameter: pool.Image.Parameter}
	}
}

func (r *run) recordSpec() error { return r.Update(r.applied) }

// recordSpecIfChanged is for an empty plan. The spec may still say the same in other words, or name other local paths.
func (r *run) recordSpecIfChanged() error {
	next := r.Record().Clone()
	r.applied(&next)
	if revision.Hash(next) == revision.Hash(r.Record()) {
		return nil
	}
	return r.recordSpec()
}
