package observe

import (
	"context"
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"slipway/internal/cluster/addon"
	"slipway/internal/cluster/client"
	"slipway/internal/cluster/live"
	"slipway/internal/config"
	"slipway/internal/config/problem"
	"slipway/internal/config/resolve"
	"slipway/internal/node/versions"
	"slipway/internal/state"
)

// StartingAnnotation marks CoreDNS's Deployment while a new cluster runs only its first pod.
const StartingAnnotation = "slipway/starting"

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
		target.FinishCoreAddon(manifest.Object)
		if name := manifest.Object.GetName(); strings.Contains(name, "proxy") || strings.Contains(name, "proxier") {
			manifests[i].Addon = versions.KubeProxy
		}
	}
	return manifests, problems.Err()
}

// FitCoreAddons adds CoreDNS's budget, and leaves to the user what is theirs: the
// Corefile, the number of DNS pods, and any object that one of their add-ons has too.
func FitCoreAddons(ctx context.Context, api addon.Reader, made []resolve.Manifest, target *config.Target) ([]resolve.Manifest, error) {
	var fitted []resolve.Manifest
	for _, manifest := range made {
		manifest.Object = manifest.Object.DeepCopy()
		isUsers := slices.ContainsFunc(target.Addons, func(m resolve.Manifest) bool {
			return state.ObjectOf("", m.Object).Matches(state.ObjectOf("", manifest.Object))
		})
		isNeeded, err := keepTuning(ctx, api, manifest.Object)
		if err != nil {
			return nil, err
		}
		if isNeeded && !isUsers {
			fitted = append(fitted, manifest)
		}
	}
	budget, err := addon.BudgetForDNS(ctx, api)
	if budget != nil && !slices.ContainsFunc(target.Addons, isDNSBudget) {
		fitted = append(fitted, resolve.Manifest{Addon: versions.CoreDNS, Object: budget})
	}
	return fitted, err
}

func isDNSBudget(m resolve.Manifest) bool {
	app, _, _ := unstructured.NestedString(m.Object.Object, "spec", "selector", "matchLabels", "k8s-app")
	return m.Object.GetKind() == "PodDisruptionBudget" && app == "kube-dns"
}

func keepTuning(ctx context.Context, api addon.Reader, object *unstructured.Unstructured) (isNeeded bool, err error) {
	isCorefile := object.GetKind() == "ConfigMap" && object.GetName() == versions.CoreDNS
	if !isCorefile && !IsDNS(object) {
		return true, nil
	}
	found, err := api.Get(ctx, object)
	if err != nil || found == nil {
		return true, err
	}
	// An interrupted creation may have left the one replica that it starts with.
	if replicas, isSet, _ := unstructured.NestedInt64(found.Object, "spec", "replicas"); isSet && found.GetAnnotations()[StartingAnnotation] == "" {
		err = unstructured.SetNestedField(object.Object, replicas, "spec", "replicas")
	}
	return !isCorefile, err
}
