package addon

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"slipway/internal/node/kubeobj"
)

// hasPods is false of the kinds whose readiness does not go by their pods.
func hasPods(object *unstructured.Unstructured) bool {
	return kubeobj.RunsPods(object) && !slices.Contains([]string{"CronJob", "ReplicationController"}, object.GetKind())
}

// podsOf lists a workload's pods, the newest first.
func podsOf(ctx context.Context, api Reader, live *unstructured.Unstructured) ([]core.Pod, error) {
	if !hasPods(live) {
		return nil, nil
	}
	if kubeobj.KindOf(live) == kubeobj.PodKind {
		pods := make([]core.Pod, 1)
		return pods, runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, &pods[0])
	}
	labels, _, _ := unstructured.NestedStringMap(live.Object, "spec", "selector", "matchLabels")
	options := meta.ListOptions{}
	if len(labels) > 0 {
		options.LabelSelector = meta.FormatLabelSelector(&meta.LabelSelector{MatchLabels: labels})
	}
	pods, err := list[core.Pod](ctx, api, "v1", kubeobj.PodKind, live.GetNamespace(), options)
	pods = slices.DeleteFunc(pods, func(pod core.Pod) bool {
		isLeftOver := kubeobj.PodHasEnded(pod) && kubeobj.KindOf(live) != kubeobj.JobKind // As after an eviction by kubelet.
		return isLeftOver || !controls(live, pod)
	})
	slices.SortStableFunc(pods, func(a, b core.Pod) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	return pods, err
}

func controls(workload *unstructured.Unstructured, pod core.Pod) bool {
	kind, name := workload.GetKind(), workload.GetName()
	if kubeobj.KindOf(workload) == kubeobj.DeploymentKind {
		kind, name = "ReplicaSet", name+"-"+pod.Labels["pod-template-hash"]
	}
	owner := meta.GetControllerOf(&pod)
	return owner != nil && owner.Kind == kind && owner.Name == name
}

func isStopping(pod core.Pod) bool { return pod.DeletionTimestamp != nil }

func isUnschedulable(pod core.Pod) bool {
	return kubeobj.PodCondition(pod, core.PodScheduled).Reason == core.PodReasonUnschedulable
}

func containersOf(pod core.Pod) []core.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

func restartsOf(pod core.Pod) (restarts int32) {
	for _, container := range containersOf(pod) {
		restarts += container.RestartCount
	}
	return restarts
}

func waitsFor(pod core.Pod, reasons ...string) bool {
	return slices.ContainsFunc(containersOf(pod), func(c core.ContainerStatus) bool {
		return c.State.Waiting != nil && slices.Contains(reasons, c.State.Waiting.Reason)
	})
}

func cannotPull(pod core.Pod) bool {
	return waitsFor(pod, "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull")
}

// lastFailure returns how a container last failed, or nil.
func lastFailure(container core.ContainerStatus) *core.ContainerStateTerminated {
	switch ended := container.State.Terminated; {
	case ended == nil:
		return container.LastTerminationState.Terminated
	case ended.ExitCode != 0 || container.RestartCount > 0 && !container.Ready:
		return ended
	default:
		return nil
	}
}

// troubleOf says why a pod is not ready. It quotes nothing that the pod wrote.
func troubleOf(pod core.Pod) string {
	if pod.Spec.NodeName == "" {
		return cmp.Or(kubeobj.PodCondition(pod, core.PodScheduled).Message, "it is not scheduled yet")
	}
	for _, container := range containersOf(pod) {
		waiting, failure := container.State.Waiting, lastFailure(container)
		switch {
		case container.Ready:
		case failure != nil && !cannotPull(pod):
			reason := failure.Reason
			if waiting != nil {
				reason = waiting.Reason
			}
			return fmt.Sprintf("%s: container %s exited with status %d", reason, container.Name, failure.ExitCode)
		case waiting != nil && waiting.Message != "":
			return waiting.Reason + ": " + waiting.Message
		case waiting != nil:
			return waiting.Reason
		case container.State.Running != nil:
			return "container " + container.Name + " runs, but is not ready"
		}
	}
	return cmp.Or(pod.Status.Message, kubeobj.PodCondition(pod, core.PodReady).Message, "it is "+string(cmp.Or(pod.Status.Phase, core.PodPending)))
}

func placeOf(pod core.Pod) string {
	if pod.Spec.NodeName == "" {
		return pod.Name
	}
	return pod.Name + " on " + pod.Spec.NodeName
}

// worstOf picks the pod that best explains why a workload is not ready, or nil.
func worstOf(pods []core.Pod) *core.Pod {
	var worst *core.Pod
	for i, pod := range pods {
		switch {
		case kubeobj.PodIsReady(pod) || isStopping(pod) || pod.Status.Phase == core.PodSucceeded:
		case restartsOf(pod) > 0 || cannotPull(pod) || pod.Status.Phase == core.PodFailed:
			return &pods[i]
		case worst == nil:
			worst = &pods[i]
		}
	}
	return worst
}
