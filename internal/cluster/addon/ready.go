package addon

import (
	"context"
	"slices"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"slipway/internal/node/kubeobj"
)

// verdict is one look at an object.
type verdict struct {
	// cause says why it is not ready, and is empty if it is.
	cause string
	// hopeless is set if waiting will not help.
	hopeless bool
	// caveat says what was overlooked to call it ready.
	caveat string
	pods   []core.Pod
}

// Cause says why an object is not ready; nothing if it is.
func Cause(ctx context.Context, api Reader, object *unstructured.Unstructured) (string, error) {
	v, err := look(ctx, api, object)
	return v.cause, err
}

func look(ctx context.Context, api Reader, object *unstructured.Unstructured) (verdict, error) {
	live, err := api.Find(ctx, object)
	switch {
	case err != nil:
		return verdict{}, err
	case live != nil:
		return judge(ctx, api, live)
	case kubeobj.KindOf(object) == kubeobj.JobKind:
		return verdict{}, nil // ttlSecondsAfterFinished removes it.
	default:
		return verdict{cause: "it is missing"}, nil
	}
}

// judge asks kstatus, and then lets pass what would never get ready though nothing is wrong.
func judge(ctx context.Context, api Reader, live *unstructured.Unstructured) (verdict, error) {
	if IsGate(live) {
		return judgeGate(ctx, api, live)
	}
	if isAtRest(live) {
		return verdict{}, nil
	}
	pods, err := podsOf(ctx, api, live)
	if err != nil {
		return verdict{}, err
	}
	v := byStatus(live)
	v.pods = pods
	switch kubeobj.KindOf(live) {
	case kubeobj.JobKind:
		// To kstatus a Job is ready once it has begun, even if no pod of it runs.
		if v.cause == "" && textAt(live.Object, "status", "completionTime") == "" && !slices.ContainsFunc(pods, kubeobj.PodIsReady) {
			v.cause = "no pod of it runs"
		}
	case kubeobj.PodKind:
		v.hopeless = pods[0].Status.Phase == core.PodFailed
		if v.hopeless {
			v.cause = "it has failed"
		}
	case kubeobj.DaemonSetKind:
		if v.cause != "" {
			caveat, err := heldByNodesThatAreDown(ctx, api, live, pods)
			if err != nil || caveat != "" {
				return verdict{caveat: caveat, pods: pods}, err
			}
		}
	}
	if v.cause == "" {
		return v, nil
	}
	if pod := worstOf(pods); pod != nil {
		detail := "pod " + placeOf(*pod) + ": " + troubleOf(*pod)
		if v.hopeless {
			detail = v.cause + "; " + detail
		}
		v.cause, v.hopeless = detail, v.hopeless || waitsFor(*pod, "InvalidImageName")
	}
	return v, nil
}

func byStatus(live *unstructured.Unstructured) verdict {
	result, err := status.Compute(live)
	if err != nil || result.Status == status.CurrentStatus {
		return verdict{} // A status that follows no convention says nothing of readiness.
	}
	v := verdict{cause: result.Message, hopeless: result.Status == status.FailedStatus}
	if v.cause == "" {
		v.cause = "it is " + string(result.Status)
	}
	for _, c := range mappingsAt(live, "status", "conditions") {
		if textAt(c, "type") == "ReplicaFailure" && textAt(c, "status") == "True" {
			v.cause = textAt(c, "message")
		}
	}
	return v
}

// isAtRest reports whether an object waits for someone else to act. A claim that
// cannot be bound shows in the pod that needs it.
func isAtRest(live *unstructured.Unstructured) bool {
	switch kubeobj.KindOf(live) {
	case "PersistentVolumeClaim":
		return textAt(live.Object, "status", "phase") != string(core.ClaimLost)
	case kubeobj.DeploymentKind:
		return isSet(live, "spec", "paused")
	case kubeobj.DaemonSetKind, kubeobj.StatefulSetKind:
		return textAt(live.Object, "spec", "updateStrategy", "type") == "OnDelete"
	case kubeobj.JobKind:
		return isSet(live, "spec", "suspend")
	default:
		return false
	}
}

// heldByNodesThatAreDown returns a caveat if a DaemonSet is well on every node that is up.
func heldByNodesThatAreDown(ctx context.Context, api Reader, live *unstructured.Unstructured, pods []core.Pod) (string, error) {
	if numberAt(live, "status", "observedGeneration") != live.GetGeneration() {
		return "", nil
	}
	nodes, err := listNodes(ctx, api)
	if err != nil {
		return "", err
	}
	caveat, covered := "", map[string]bool{}
	for _, pod := range pods {
		name := pod.Spec.NodeName
		covered[name] = true
		if slices.ContainsFunc(nodes, func(n core.Node) bool { return n.Name == name && isDown(n) }) {
			caveat = "its rollout cannot end while " + name + " is down"
		} else if !kubeobj.PodIsReady(pod) {
			return "", nil
		}
	}
	if int64(len(covered)) < numberAt(live, "status", "desiredNumberScheduled") {
		return "", nil
	}
	return caveat, nil
}

// isDown is for a node whose kubelet is silent. One that reports NotReady may be waiting for this very pod, as for a CNI.
func isDown(node core.Node) bool {
	return kubeobj.ReadyCondition(&node).Status == core.ConditionUnknown
}

// hasJoined reports whether a node is Ready, and the scheduler knows it.
func hasJoined(node core.Node) bool {
	return kubeobj.IsReady(&node) && !slices.ContainsFunc(node.Spec.Taints, func(t core.Taint) bool { return t.Key == core.TaintNodeNotReady })
}

func count[T any](items []T, counts func(T) bool) (n int) {
	for _, item := range items {
		if counts(item) {
			n++
		}
	}
	return n
}
