package observe

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"slipway/internal/cluster/addon"
	"slipway/internal/cluster/client"
	"slipway/internal/cluster/live"
	"slipway/internal/config"
	"slipway/internal/config/compile"
	"slipway/internal/config/problem"
	"slipway/internal/config/resolve"
	"slipway/internal/config/spec"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/versions"
	"slipway/internal/state"
)

const (
	// StartingAnnotation marks CoreDNS's Deployment while a new cluster runs only its first pod.
	StartingAnnotation = "slipway/starting"
	// replicasAnnotation marks it while the spec sets the number of its pods.
	replicasAnnotation = "slipway/replicas"
)

// IsDNS reports whether an object is CoreDNS's Deployment.
func IsDNS(object *unstructured.Unstructured) bool {
	return object.GetKind() == "Deployment" && object.GetName() == versions.CoreDNS
}

// MakeCoreAddons returns the objects of cluster DNS and kube-proxy, from the kubeadm of the first node that answers.
func MakeCoreAddons(ctx context.Context, c *client.Client, nodes live.Nodes, target *config.Target) ([]resolve.Manifest, error) {
	var printed []byte
	err := errors.New("no control-plane node can be reached")
	for i := 0; i < len(nodes) && err != nil; i++ {
		printed, err = c.Agent(nodes[i].Machine).CoreAddons(ctx, target.Kubernetes, target.CoreAddons)
	}
	if err != nil {
		return nil, err
	}
	var problems problem.List
	manifests := resolve.ParseManifests(versions.CoreDNS, "kubeadm's output", printed, &problems)
	for i, manifest := range manifests {
		if name := manifest.Object.GetName(); strings.Contains(name, "proxy") || strings.Contains(name, "proxier") {
			manifests[i].Addon = versions.KubeProxy
		}
	}
	if !target.Spec.Kubernetes.RunsKubeProxy() {
		manifests = slices.DeleteFunc(manifests, func(m resolve.Manifest) bool { return m.Addon == versions.KubeProxy })
	}
	return manifests, errors.Join(problems.Err(), target.FinishCoreAddons(manifests, target.Spec.Kubernetes))
}

// FitCoreAddons adds CoreDNS's budget, and leaves to the user what is theirs: what the spec does
// not say of the Corefile and the number of DNS pods, and any object that one of their add-ons has too.
func FitCoreAddons(ctx context.Context, api addon.Reader, made []resolve.Manifest, target *config.Target) ([]resolve.Manifest, error) {
	var fitted []resolve.Manifest
	for _, manifest := range made {
		manifest.Object = manifest.Object.DeepCopy()
		isNeeded, err := keepTuning(ctx, api, manifest.Object, target.Spec.Kubernetes.DNS)
		if err != nil {
			return nil, err
		}
		if isNeeded && !isUsers(manifest.Object, target) {
			fitted = append(fitted, manifest)
		}
	}
	budget, err := addon.BudgetForDNS(ctx, api)
	if budget != nil && !slices.ContainsFunc(target.Addons, isDNSBudget) {
		fitted = append(fitted, resolve.Manifest{Addon: versions.CoreDNS, Object: budget})
	}
	return fitted, err
}

func isUsers(object *unstructured.Unstructured, target *config.Target) bool {
	return slices.ContainsFunc(target.Addons, func(m resolve.Manifest) bool { return state.ObjectOf("", m.Object).Matches(state.ObjectOf("", object)) })
}

func isDNSBudget(m resolve.Manifest) bool {
	app, _, _ := unstructured.NestedString(m.Object.Object, "spec", "selector", "matchLabels", "k8s-app")
	return m.Object.GetKind() == "PodDisruptionBudget" && app == "kube-dns"
}

func keepTuning(ctx context.Context, api addon.Reader, object *unstructured.Unstructured, dns spec.DNS) (isNeeded bool, err error) {
	isCorefile := object.GetKind() == "ConfigMap" && object.GetName() == versions.CoreDNS
	if !isCorefile && !IsDNS(object) {
		return true, nil
	}
	found, err := api.Get(ctx, object)
	switch {
	case err != nil:
		return false, err
	case isCorefile:
		return fitCorefile(object, found, dns)
	default:
		return true, fitReplicas(object, found, dns)
	}
}

func fitCorefile(object, found *unstructured.Unstructured, dns spec.DNS) (isNeeded bool, err error) {
	corefile, _, _ := unstructured.NestedString(cmp.Or(found, object).Object, "data", "Corefile")
	fitted := compile.WithForwards(corefile, dns)
	return found == nil || fitted != corefile, unstructured.SetNestedField(object.Object, fitted, "data", "Corefile")
}

func fitReplicas(object, found *unstructured.Unstructured, dns spec.DNS) error {
	if dns.Replicas != nil {
		object.SetAnnotations(map[string]string{replicasAnnotation: "from the spec"})
		return unstructured.SetNestedField(object.Object, int64(*dns.Replicas), "spec", "replicas")
	}
	// The number is not the user's if an earlier spec set it, or an interrupted creation left it.
	if found == nil || found.GetAnnotations()[StartingAnnotation]+found.GetAnnotations()[replicasAnnotation] != "" {
		return nil
	}
	replicas, _, _ := unstructured.NestedInt64(found.Object, "spec", "replicas")
	return unstructured.SetNestedField(object.Object, replicas, "spec", "replicas")
}

// unwantedProxy looks for kubeadm's objects by name, since kubeadm cannot be asked before an upgrade.
func (o *comparison) unwantedProxy(ctx context.Context) error {
	if !o.cluster.HasAPI() || o.target.Spec.Kubernetes.RunsKubeProxy() {
		return nil
	}
	api, err := o.Objects(ctx)
	if err != nil {
		return err
	}
	const rbac = "rbac.authorization.k8s.io/v1"
	named := func(apiVersion, kind string) *unstructured.Unstructured {
		return kubeobj.Reference(apiVersion, kind, spec.DefaultNamespace, versions.KubeProxy)
	}
	for _, object := range []*unstructured.Unstructured{named("apps/v1", "DaemonSet"), named("v1", "ConfigMap"), named(rbac, "RoleBinding"),
		named(rbac, "Role"),
		kubeobj.Reference(rbac, "ClusterRoleBinding", "", "kubeadm:node-proxier"), named("v1", "ServiceAccount")} {
		found, err := api.Get(ctx, object)
		if err != nil {
			return addon.Refusal(object, err)
		}
		isOfAddon := isUsers(object, o.target) || slices.ContainsFunc(o.cluster.Record.Objects, state.ObjectOf("", object).Matches)
		if found != nil && addon.IsOurs(found) && !isOfAddon {
			o.found.UnwantedProxy = append(o.found.UnwantedProxy, live.Object{Manifest: resolve.Manifest{Addon: live.ProxyAddon, Object: object}})
		}
	}
	return nil
}
