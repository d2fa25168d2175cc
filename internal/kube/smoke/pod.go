// Package smoke tries what workloads need of the Kubernetes API. The CLI and
// the agents share it.
package smoke

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/kube"
	"slipway/internal/node/kubeobj"
)

const (
	// Label is on all that a check makes. Its value says who made it.
	Label = "slipway/check"
	// Port is where a check's pod answers.
	Port = 8080
)

// Untried is the error of a check that cannot be tried, which says nothing of health.
type Untried struct{ Why string }

func (u Untried) Error() string { return u.Why }

// IsUntried reports whether an error is an Untried.
func IsUntried(err error) bool {
	_, untried := errors.AsType[Untried](err)
	return untried
}

// NewName returns a name for something that a check makes.
func NewName() string { return "slipway-check-" + strings.ToLower(rand.Text()[:6]) }

// PodSpec is a pod that only sleeps. Its image is the pause image, which every node
// has. It passes PodSecurity's restricted level, and fits wherever one more pod may run.
func PodSpec(image string) core.PodSpec {
	none := resource.MustParse("0")
	return core.PodSpec{
		AutomountServiceAccountToken:  new(false),
		EnableServiceLinks:            new(false),
		TerminationGracePeriodSeconds: new(int64(0)),
		Tolerations:                   []core.Toleration{{Operator: core.TolerationOpExists}},
		SecurityContext: &core.PodSecurityContext{RunAsNonRoot: new(true), RunAsUser: new(int64(65535)), RunAsGroup: new(int64(65535)),
			SeccompProfile: &core.SeccompProfile{Type: core.SeccompProfileTypeRuntimeDefault}},
		Containers: []core.Container{{
			Name: "check", Image: image, ImagePullPolicy: core.PullIfNotPresent,
			Resources: core.ResourceRequirements{
				Requests: core.ResourceList{core.ResourceCPU: none, core.ResourceMemory: none},
				// Admission policies often demand limits.
				Limits: core.ResourceList{core.ResourceCPU: resource.MustParse("1"), core.ResourceMemory: resource.MustParse("64Mi")}},
			SecurityContext: &core.SecurityContext{AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
				Capabilities: &core.Capabilities{Drop: []core.Capability{"ALL"}}},
		}},
	}
}

// PodsOn lists the pods that the API has for a node, but for those of checks.
func PodsOn(ctx context.Context, client *kube.Client, node string) ([]core.Pod, error) {
	list, err := client.Core.Pods(meta.NamespaceAll).List(ctx, meta.ListOptions{FieldSelector: "spec.nodeName=" + node, LabelSelector: "!" + Label})
	if err != nil {
		return nil, fmt.Errorf("cannot list the node's pods: %w", err)
	}
	return list.Items, nil
}

// IsWorkload tells a pod that was placed on its node from one that comes with every node.
func IsWorkload(pod core.Pod) bool {
	owner := meta.GetControllerOf(&pod)
	return pod.Annotations[core.MirrorPodAnnotationKey] == "" && (owner == nil || owner.Kind != "DaemonSet")
}

// NeedRoom returns an Untried if a node is too full for so many more pods, and a
// plain error if it is too small for any workload.
func NeedRoom(ctx context.Context, client *kube.Client, name string, count int) error {
	node, err := client.Core.Nodes().Get(ctx, name, meta.GetOptions{})
	if err != nil {
		return err
	}
	pods, err := PodsOn(ctx, client, name)
	if err != nil {
		return err
	}
	limit, used, workloads := int(node.Status.Allocatable.Pods().Value()), 0, 0
	for _, pod := range pods {
		if kubeobj.PodHasEnded(pod) {
			continue
		}
		used++
		if IsWorkload(pod) {
			workloads++
		}
	}
	switch {
	case used-workloads >= limit:
		return fmt.Errorf("kubelet's limit of pods is %d, which leaves no room for any workload", limit)
	case used+count > limit:
		return Untried{fmt.Sprintf("the node is full, with %d of %d pods", used, limit)}
	default:
		return nil
	}
}
