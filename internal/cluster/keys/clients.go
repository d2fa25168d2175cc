package keys

import (
	"bytes"
	"cmp"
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
	"slipway/internal/node/keyring"
	"slipway/internal/node/kubeobj"
	"slipway/internal/state"
	"slipway/internal/sys/retry"
)

// What a rotation does to the API's clients.

type fields = map[string]any

// RestartClients takes the cluster's own first, as the others need them.
func (k *Keeper) RestartClients(ctx context.Context, work plan.RestartClients) error {
	if err := k.awaitBundle(ctx, work.CA.Public["ca.crt"]); err != nil {
		return err
	}
	for _, own := range []bool{true, false} {
		some := slices.DeleteFunc(slices.Clone(work.Workloads), func(o state.Object) bool { return (o.Namespace == meta.NamespaceSystem) != own })
		if err := rollout.Each(some, func(workload state.Object) error { return k.restart(ctx, workload, work) }); err != nil {
			return err
		}
	}
	return nil
}

// awaitBundle returns once a new pod of any namespace gets both CAs.
func (k *Keeper) awaitBundle(ctx context.Context, newest []byte) error {
	return k.WithAPI(ctx, func(ctx context.Context, api *kube.Client) error {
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

func (k *Keeper) restart(ctx context.Context, workload state.Object, work plan.RestartClients) error {
	name, object, key := kubeobj.Describe(workload.Reference()), workload.Reference(), work.CA.ID
	objects, err := k.Objects(ctx)
	if err != nil {
		return err
	}
	defer k.Done(name, "")
	k.Progress(name, "restarting")
	var before *unstructured.Unstructured
	if err := k.WithAPI(ctx, func(ctx context.Context, _ *kube.Client) (err error) {
		if before, err = objects.Get(ctx, object); err != nil {
			return err
		}
		return objects.Patch(ctx, object, fields{"spec": fields{"template": fields{"metadata": fields{"annotations": fields{keyAnnotation: key}}}}})
	}); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if before == nil {
		return nil
	}
	patience := config.DefaultAddonTimeout + time.Duration(work.Nodes)*30*time.Second
	err = retry.For(ctx, patience, time.Second, func(ctx context.Context) error {
		cause, err := addon.AdvanceRestart(ctx, objects, object, keyAnnotation, key)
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
		k.Warn(fmt.Sprintf("%s is still not ready: %v; its older pods lose the API in the next stage", name, err))
		return nil
	default:
		return fmt.Errorf("x %s is not ready after its restart: %w\n  Both CAs are trusted; run the command again to go on without it.", name, err) //nolint:staticcheck,revive // It ends as a sentence.
	}
}

// rereadPeriod is a little more than client-go's, for a token's file.
const rereadPeriod = 65 * time.Second

// RenewTokens returns once pods have had time to read theirs.
func (k *Keeper) RenewTokens(ctx context.Context, work plan.RenewTokens) error {
	const subject = "tokens"
	defer k.Done(subject, "")
	if err := k.emptyTokens(ctx, work.Secrets); err != nil {
		return err
	}
	k.Progress(subject, "waiting for programs to read their new ones")
	retry.Sleep(ctx, rereadPeriod)
	return ctx.Err()
}

// emptyTokens has the controller manager fill new ones in.
func (k *Keeper) emptyTokens(ctx context.Context, secrets []state.Object) error {
	return rollout.Each(secrets, func(secret state.Object) error {
		return k.patch(ctx, secret.Reference(), fields{"data": fields{"token": nil}})
	})
}

// CatchUp does to a backup's objects what the rotations since then did to the cluster's.
func (k *Keeper) CatchUp(ctx context.Context, work plan.CatchUpKeys) error {
	api, err := k.AwaitAPI(ctx, 20*time.Minute)
	if err != nil {
		return err
	}
	objects := &kube.Objects{Client: api}
	if slices.Contains(work.Kinds, keyring.ServiceAccount) {
		secrets, err := tokens(ctx, objects)
		if err = cmp.Or(err, k.emptyTokens(ctx, secrets)); err != nil {
			return err
		}
	}
	if !slices.Contains(work.Kinds, keyring.CA) {
		return nil
	}
	if err := cmp.Or(k.ForgetCA(ctx), k.awaitBundle(ctx, k.Target.Keyring[keyring.CA].Current.Public["ca.crt"])); err != nil {
		return err
	}
	return k.deleteClientPods(ctx, objects)
}

// deleteClientPods is for the backup's pods, which kubelet may have started with the backup's CA.
func (k *Keeper) deleteClientPods(ctx context.Context, api *kube.Objects) error {
	bound, err := boundDefaults(ctx, api)
	if err != nil {
		return err
	}
	pods, err := api.ListAll(ctx, "v1", "Pod", meta.ListOptions{})
	if err != nil {
		return err
	}
	return rollout.Each(pods, func(pod unstructured.Unstructured) error {
		owner := meta.GetControllerOf(&pod)
		if owner == nil || !slices.Contains([]string{"ReplicaSet", "DaemonSet", "StatefulSet"}, owner.Kind) || !bound.hasRights(&pod, "spec") {
			return nil
		}
		return k.WithAPI(ctx, func(ctx context.Context, _ *kube.Client) error { return api.Delete(ctx, &pod) })
	})
}

// ForgetCA leaves other API servers only the CAs that are trusted now.
func (k *Keeper) ForgetCA(ctx context.Context) error {
	// The API servers add a CA of the user's own again.
	trusted := fields{"client-ca-file": string(k.InUse["ca.crt"]), "requestheader-client-ca-file": string(k.InUse["front-proxy-ca.crt"])}
	return k.patch(ctx, kubeobj.Reference("v1", "ConfigMap", meta.NamespaceSystem, plan.AuthenticationConfigMap), fields{"data": trusted})
}

func (k *Keeper) patch(ctx context.Context, object *unstructured.Unstructured, patch fields) error {
	return k.WithAPI(ctx, func(ctx context.Context, api *kube.Client) error {
		return (&kube.Objects{Client: api}).Patch(ctx, object, patch)
	})
}
