package apply

import (
	"context"
	"slices"
	"time"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"slipway/internal/cluster/plan"
	"slipway/internal/cluster/rollout"
	"slipway/internal/config/iam"
	"slipway/internal/kube"
	"slipway/internal/state"
)

func (r *run) grantAccess(ctx context.Context, work plan.GrantAccess) error {
	if !work.MayWait {
		if _, err := r.AwaitAPI(ctx, 2*apiTimeout); err != nil {
			return err
		}
		return r.applyAccess(ctx, work)
	}
	// Without the rights, nodes' checks fail before a change and are excused. So the change that mends the API goes on.
	trying, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	if r.applyAccess(trying, work) != nil {
		r.lateAccess = &work
	}
	return ctx.Err()
}

func (r *run) applyObject(ctx context.Context) func(*unstructured.Unstructured) error {
	return func(object *unstructured.Unstructured) error {
		_, err := r.objects.Apply(ctx, object.DeepCopy(), false)
		return err
	}
}

func (r *run) applyAccess(ctx context.Context, work plan.GrantAccess) error {
	apply := r.applyObject(ctx)
	// The namespace is first, if it is among them.
	if err := apply(work.Objects[0]); err != nil {
		return err
	}
	return rollout.Each(work.Objects[1:], apply)
}

func (r *run) writeAWSAuth(ctx context.Context, work plan.WriteAWSAuth) error {
	if _, err := r.AwaitAPI(ctx, 2*apiTimeout); err != nil {
		return err
	}
	// Both old and new count as Slipway's until the write is known to be done.
	owned := slices.Concat(r.Record().AWSAuth, work.ARNs)
	if err := r.Update(func(record *state.Record) { record.AWSAuth = owned }); err != nil {
		return err
	}
	if err := r.WithAPI(ctx, func(ctx context.Context, api *kube.Client) error {
		configMap, err := r.AWSAuth(ctx)
		if err != nil {
			return err
		}
		if configMap.Data, err = iam.MergeAWSAuth(configMap.Data, owned, work.Mappings); err != nil {
			return err
		}
		if configMaps := api.Core.ConfigMaps(meta.NamespaceSystem); configMap.UID == "" {
			_, err = configMaps.Create(ctx, configMap, meta.CreateOptions{FieldManager: kube.FieldManager})
		} else {
			_, err = configMaps.Update(ctx, configMap, meta.UpdateOptions{FieldManager: kube.FieldManager})
		}
		return err
	}); err != nil {
		return err
	}
	return r.Update(func(record *state.Record) { record.AWSAuth = work.ARNs })
}
