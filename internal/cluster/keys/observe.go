package keys

import (
	"cmp"
	"context"
	"slices"

	core "k8s.io/api/core/v1"
	rbac "k8s.io/api/rbac/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"slipway/internal/cluster/client"
	"slipway/internal/cluster/live"
	"slipway/internal/cluster/observe"
	"slipway/internal/config"
	"slipway/internal/kube"
	"slipway/internal/node/keyring"
	"slipway/internal/state"
)

// Observe reads all else that a stage of a rotation is planned from.
func Observe(ctx context.Context, c *client.Client, cluster *live.Cluster, target *config.Target, kind keyring.Kind) (live.Compared, error) {
	found, err := observe.Stored(ctx, c, cluster, target)
	if err != nil {
		return found, err
	}
	found.PublishesTokenKeys = c.Backend.PublishTokenKeys != nil
	api, err := c.Objects(ctx)
	switch {
	case err != nil:
	case kind == keyring.CA:
		found.Clients, err = clients(ctx, api)
	case kind == keyring.ServiceAccount:
		found.Tokens, err = tokens(ctx, api)
	}
	return found, err
}

func tokens(ctx context.Context, api *kube.Objects) (found []state.Object, _ error) {
	secrets, err := api.ListAll(ctx, "v1", "Secret", meta.ListOptions{FieldSelector: "type=" + string(core.SecretTypeServiceAccountToken)})
	for _, secret := range secrets {
		found = append(found, state.ObjectOf("", &secret))
	}
	return found, err
}

// clients takes a workload to call the API if its account is not default, or is named in a binding.
func clients(ctx context.Context, api *kube.Objects) (found []live.Client, _ error) {
	bound, err := boundDefaults(ctx, api)
	if err != nil {
		return nil, err
	}
	for _, kind := range []string{"DaemonSet", "Deployment", "StatefulSet"} {
		workloads, err := api.ListAll(ctx, "apps/v1", kind, meta.ListOptions{})
		if err != nil {
			return nil, err
		}
		for _, workload := range workloads {
			strategy, _, _ := unstructured.NestedString(workload.Object, "spec", "updateStrategy", "type")
			isPaused, _, _ := unstructured.NestedBool(workload.Object, "spec", "paused")
			if bound.hasRights(&workload, "spec", "template", "spec") {
				found = append(found, live.Client{Object: state.ObjectOf("", &workload), Rolls: strategy != "OnDelete" && !isPaused})
			}
		}
	}
	pods, err := api.ListAll(ctx, "v1", "Pod", meta.ListOptions{FieldSelector: "status.phase=Running"})
	for _, pod := range pods {
		owner := meta.GetControllerOf(&pod)
		isCovered := owner != nil && slices.Contains([]string{"ReplicaSet", "DaemonSet", "StatefulSet", "Node"}, owner.Kind)
		if !isCovered && bound.hasRights(&pod, "spec") {
			found = append(found, live.Client{Object: state.ObjectOf("", &pod)})
		}
	}
	return found, err
}

// namespaces holds those whose default account has been given rights.
type namespaces map[string]bool

func (bound namespaces) hasRights(object *unstructured.Unstructured, podSpec ...string) bool {
	account, _, _ := unstructured.NestedString(object.Object, append(podSpec, "serviceAccountName")...)
	return (account != "" && account != "default") || bound[object.GetNamespace()]
}

func boundDefaults(ctx context.Context, api *kube.Objects) (namespaces, error) {
	bound := namespaces{}
	for _, kind := range []string{"RoleBinding", "ClusterRoleBinding"} {
		bindings, err := api.ListAll(ctx, rbac.SchemeGroupVersion.String(), kind, meta.ListOptions{})
		if err != nil {
			return nil, err
		}
		for _, object := range bindings {
			var binding rbac.RoleBinding // The other kind has the same fields.
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &binding); err != nil {
				return nil, err
			}
			for _, subject := range binding.Subjects {
				if subject.Kind == rbac.ServiceAccountKind && subject.Name == "default" {
					bound[cmp.Or(subject.Namespace, binding.Namespace)] = true
				}
			}
		}
	}
	return bound, nil
}
