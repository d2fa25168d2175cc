package addon

import (
	"context"
	"slices"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"slipway/internal/node/kubeobj"
)

// AdvanceRestart is Cause for a workload all of whose pods must come to have an annotation.
// A node that is down stops a DaemonSet's rollout, so then each call deletes the next pod.
func AdvanceRestart(ctx context.Context, api API, object *unstructured.Unstructured, annotation, value string) (string, error) {
	v, err := look(ctx, api, object)
	if err != nil || v.caveat == "" {
		return v.cause, err
	}
	nodes, err := listNodes(ctx, api)
	if err != nil {
		return "", err
	}
	pods := slices.DeleteFunc(v.pods, func(pod core.Pod) bool {
		return slices.ContainsFunc(nodes, func(n core.Node) bool { return n.Name == pod.Spec.NodeName && isDown(n) })
	})
	next := slices.IndexFunc(pods, func(pod core.Pod) bool { return pod.Annotations[annotation] != value })
	if next < 0 {
		return "", nil
	}
	if !slices.ContainsFunc(pods, isStopping) {
		err = api.Delete(ctx, kubeobj.Reference("v1", kubeobj.PodKind, pods[next].Namespace, pods[next].Name))
	}
	return "pod " + placeOf(pods[next]) + " is yet to restart", err
}
