package compile

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"slipway/internal/config/problem"
	"slipway/internal/config/resolve"
	"slipway/internal/node/versions"
)

// applyFirst lists the kinds that others need, in the order to make them.
var applyFirst = []string{"Namespace", "CustomResourceDefinition", "PriorityClass", "ServiceAccount", "ClusterRole", "Role",
	"ClusterRoleBinding", "RoleBinding", "Secret", "ConfigMap"}

func addons(in Inputs, pools []Pool, images *Images, problems *problem.List) []resolve.Manifest {
	var manifests []resolve.Manifest
	for _, manifest := range in.Addons {
		manifest.Object = manifest.Object.DeepCopy()
		images.rewrite(manifest.Object.Object, manifest.At)
		manifests = append(manifests, manifest)
	}
	if kubernetes := in.Spec.Cluster.Spec.Kubernetes; kubernetes.CNI == "none" && len(manifests) == 0 {
		problems.Errorf(kubernetes.At.Field("cni"), "no node becomes Ready without a pod network; add one under addons")
	}
	manifests = slices.Concat(signInObjects(&in.Spec.Cluster.Spec), cloudControllerObjects(in, images), autoscalerObjects(in, images, problems), manifests)
	for i, pool := range in.Spec.Cluster.Spec.AllPools() {
		manifests = append(manifests, karpenterObjects(in, pool, pools[i])...)
	}
	slices.SortStableFunc(manifests, func(a, b resolve.Manifest) int { return cmp.Compare(rank(a), rank(b)) })
	return manifests
}

func rank(m resolve.Manifest) int {
	switch kind := m.Object.GetKind(); {
	case slices.Contains(applyFirst, kind):
		return slices.Index(applyFirst, kind)
	case kind == "ValidatingWebhookConfiguration" || kind == "MutatingWebhookConfiguration":
		return len(applyFirst) + 1 // They would refuse objects until their own server runs.
	default:
		return len(applyFirst)
	}
}

// IsOwnAddon reports whether an add-on is Slipway's. No user's can have such a name.
func IsOwnAddon(name string) bool { return strings.HasPrefix(name, "slipway/") }

// manifestsOf turns objects of Slipway's own into those of an add-on.
func manifestsOf(addon string, at problem.Place, objects []fields) []resolve.Manifest {
	manifests := make([]resolve.Manifest, len(objects))
	for i, object := range objects {
		manifests[i] = resolve.Manifest{Addon: addon, At: at, Object: &unstructured.Unstructured{}}
		must(0, json.Unmarshal(toJSON(object), manifests[i].Object))
	}
	return manifests
}

// FinishCoreAddon fits one of kubeadm's DNS or proxy objects to the cluster.
func (d *Desired) FinishCoreAddon(object *unstructured.Unstructured) {
	pod, _, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "template", "spec")
	podFields, _ := pod.(fields)
	for _, container := range mappings(podFields, "containers") {
		program := text(container, "name")
		container["image"] = d.Images.Of(program)
		if probe, ok := container["readinessProbe"].(fields); ok && program == versions.CoreDNS {
			// At the default of 10, a new pod would answer for that long before it gets a query.
			probe["periodSeconds"] = int64(1)
		}
	}
	// kubeadm's pods avoid each other, but in a rollout also the old ones, and so may end up together.
	avoided, _, _ := unstructured.NestedFieldNoCopy(podFields, "affinity", "podAntiAffinity")
	avoidedFields, _ := avoided.(fields)
	for _, preference := range mappings(avoidedFields, "preferredDuringSchedulingIgnoredDuringExecution") {
		if term, ok := preference["podAffinityTerm"].(fields); ok && object.GetKind() == "Deployment" {
			term["matchLabelKeys"] = []any{"pod-template-hash"}
		}
	}
}
