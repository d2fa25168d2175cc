package kubeobj

import (
	"strings"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PodCondition returns one of a pod's conditions; the zero one if it has none such.
func PodCondition(pod core.Pod, kind core.PodConditionType) core.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return core.PodCondition{}
}

// PodIsReady reports whether a pod is ready, and is not being deleted.
func PodIsReady(pod core.Pod) bool {
	return pod.DeletionTimestamp == nil && PodCondition(pod, core.PodReady).Status == core.ConditionTrue
}

// PodHasEnded reports whether a pod will not run again, and so takes up no room on its node.
func PodHasEnded(pod core.Pod) bool {
	return pod.Status.Phase == core.PodSucceeded || pod.Status.Phase == core.PodFailed
}

// StaysInDrain reports whether a drain leaves the pod where it is.
func StaysInDrain(pod core.Pod) bool {
	owner := meta.GetControllerOf(&pod)
	isBound := pod.Annotations[core.MirrorPodAnnotationKey] != "" || (owner != nil && owner.Kind == "DaemonSet")
	return isBound || (PodHasEnded(pod) && !awaitsKubelet(pod))
}

// awaitsKubelet reports whether kubelet has yet to confirm a pod's deletion, which it does with a grace period of 0.
// An evicted pod ends when its containers stop, and its volumes may still be mounted then.
func awaitsKubelet(pod core.Pod) bool {
	return pod.DeletionGracePeriodSeconds != nil && *pod.DeletionGracePeriodSeconds > 0
}

// IsLastReady reports whether a pod's controller has others among pods, of which none is ready, though each can find a node.
func IsLastReady(pod core.Pod, pods []core.Pod) (hasOthers bool) {
	owner := meta.GetControllerOf(&pod)
	for _, other := range pods {
		theirs := meta.GetControllerOf(&other)
		switch {
		case owner == nil || theirs == nil || theirs.UID != owner.UID || other.UID == pod.UID:
		case PodIsReady(other) || PodCondition(other, core.PodScheduled).Reason == core.PodReasonUnschedulable:
			return false
		case !PodHasEnded(other) || other.DeletionTimestamp != nil:
			hasOthers = true
		}
	}
	return hasOthers
}

// EscapeVariables keeps kubelet from expanding $(NAME) in a container's argument.
func EscapeVariables(value string) string {
	return strings.NewReplacer("$$", "$$$$", "$(", "$$(").Replace(value)
}
