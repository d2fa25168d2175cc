package apply

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"slipway/internal/cluster/addon"
	"slipway/internal/cluster/plan"
	"slipway/internal/cluster/rollout"
	"slipway/internal/config"
	"slipway/internal/kube"
	"slipway/internal/node/kubeobj"
	"slipway/internal/state"
	"slipway/internal/sys/retry"
)

// What a rotation does to the API's clients.

type fields = map[string]any

// restartClients takes the cluster's own first, as the others need them.
func (r *run) restartClients(ctx context.Context, work plan.RestartClients) error {
	if err := r.awaitBundle(ctx); err != nil {
		return err
	}
	for _, own := range []bool{true, false} {
		some := slices.DeleteFunc(slices.Clone(work.Workloads), func(o state.Object) bool { return (o.Namespace == meta.NamespaceSystem) != own })
		if err := rollout.Each(some, func(workload state.Object) error { return r.restart(ctx, workload, work.Key) }); err != nil {
			return err
		}
	}
	return nil
}

// awaitBundle returns once a new pod of any namespace gets both CAs.
func (r *run) awaitBundle(ctx context.Context) error {
	newest := r.Plan.Rotation.To.Next.Public["ca.crt"]
	return r.WithAPI(ctx, func(ctx context.Context, api *kube.Client) error {
		published, err := api.Core.ConfigMaps(meta.NamespaceAll).List(ctx, meta.ListOptions{FieldSelector: "metadata.name=kube-root-ca.crt"})
		if err != nil {
			return err
		}
		for _, configMap := range published.Items {
			if !bytes.Contains([]byte(configMap.Data["ca.crt"]), newest) {
				return fmt.Errorf("the controller manager has not published the new CA in the namespace %s", configMap.Namespace)
			}
		}
		return nil
	})
}

// keyAnnotation marks pods with the new CA, so that a run that was interrupted restarts none twice.
const keyAnnotation = "slipway/ca"

func (r *run) restart(ctx context.Context, workload state.Object, key string) error {
	name, object := kubeobj.Describe(workload.Reference()), workload.Reference()
	defer r.Done(name, "")
	r.Progress(name, "restarting")
	var before *unstructured.Unstructured
	if err := r.WithAPI(ctx, func(ctx context.Context, _ *kube.Client) (err error) {
		if before, err = r.objects.Get(ctx, object); err != nil {
			return err
		}
		return r.objects.Patch(ctx, object, fields{"spec": fields{"template": fields{"metadata": fields{"annotations": fields{keyAnnotation: key}}}}})
	}); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if before == nil {
		return nil
	}
	patience := config.DefaultAddonTimeout + time.Duration(len(r.Seen.NodeObjects))*30*time.Second
	err := retry.For(ctx, patience, time.Second, func(ctx context.Context) error {
		cause, err := addon.AdvanceRestart(ctx, r.objects, object, keyAnnotation, key)
		if err == nil && cause != "" {
			err = errors.New(cause)
		}
		return err
	})
	mark, _, _ := unstructured.NestedString(before.Object, "spec", "template", "metadata", "annotations", keyAnnotation)
	switch {
	case err == nil || ctx.Err() != nil:
		return ctx.Err()
	case mark == key:
		r.Warn(fmt.Sprintf("%s is still not ready: %v; its older pods lose the API in the next stage", name, err))
		return nil
	default:
		return fmt.Errorf("x %s is not ready after its restart: %w\n  Both CAs are trusted; run the command again to go on without it.", name, err) //nolint:staticcheck,revive // It ends as a sentence.
	}
}

// rereadPeriod is a little more than client-go's, for a token's file.
const rereadPeriod = 65 * time.Second

func (r *run) renewTokens(ctx context.Context, work plan.RenewTokens) error {
	const subject = "tokens"
	defer r.Done(subject, "")
	// The controller manager fills an empty one in.
	if err := rollout.Each(work.Secrets, func(secret state.Object) error {
		return r.WithAPI(ctx, func(ctx context.Context, _ *kube.Client) error {
			return r.objects.Patch(ctx, secret.Reference(), fields{"data": fields{"token": nil}})
		})
	}); err != nil {
		return err
	}
	r.Progress(subject, "waiting for programs to read their new ones")
	retry.Sleep(ctx, rereadPeriod)
	return ctx.Err()
}

func (r *run) forgetCA(ctx context.Context) error {
	// The API servers add a CA of the user's own again.
	trusted := fields{"client-ca-file": string(r.keys["ca.crt"]), "requestheader-client-ca-file": string(r.keys["front-proxy-ca.crt"])}
	return r.WithAPI(ctx, func(ctx context.Context, _ *kube.Client) error {
		return r.objects.Patch(ctx, kubeobj.Reference("v1", "ConfigMap", meta.NamespaceSystem, plan.AuthenticationConfigMap), fields{"data": trusted})
	})
}
