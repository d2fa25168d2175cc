package smoke

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	discovery "k8s.io/api/discovery/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"slipway/internal/kube"
	"slipway/internal/node/kubeobj"
)

// runningPod returns the Deployment's pod, or says at which step it is stuck.
func (d *Deployment) runningPod(ctx context.Context) (*core.Pod, error) {
	pods, err := d.Client.Core.Pods(d.namespace).List(ctx, meta.ListOptions{})
	if err != nil {
		return nil, err
	}
	if len(pods.Items) == 0 {
		return nil, d.whyNoPod(ctx)
	}
	if i := slices.IndexFunc(pods.Items, kubeobj.PodIsReady); i >= 0 {
		return &pods.Items[i], nil
	}
	pod := pods.Items[0]
	if pod.Spec.NodeName != "" {
		return nil, fmt.Errorf("a Deployment's pod does not start on %s: %s", pod.Spec.NodeName, Trouble(pod))
	}
	// Other pods may have taken the room meanwhile.
	if err := NeedRoom(ctx, d.Client, d.Node, 2); IsUntried(err) {
		return nil, err
	}
	return nil, fmt.Errorf("a Deployment's pod stays Pending: %s", cmp.Or(kubeobj.PodCondition(pod, core.PodScheduled).Message, "no scheduler takes it up"))
}

func (d *Deployment) whyNoPod(ctx context.Context) error {
	sets, err := list[apps.ReplicaSetList](ctx, d.Client, apps.SchemeGroupVersion.WithResource("replicasets"), d.namespace, "")
	if err != nil {
		return err
	}
	if len(sets.Items) == 0 {
		return errors.New("a Deployment gets no pod: kube-controller-manager makes no ReplicaSet for it")
	}
	for _, state := range sets.Items[0].Status.Conditions {
		if state.Type == apps.ReplicaSetReplicaFailure {
			err := errors.New("a Deployment gets no pod: " + state.Message)
			if isPolicyDenial(state.Message) {
				return refusal{err}
			}
			return err
		}
	}
	return errors.New("a Deployment gets no pod: kube-controller-manager makes none for its ReplicaSet")
}

func (d *Deployment) hasEndpoint(ctx context.Context) error {
	endpoints, err := ReadyEndpoints(ctx, d.Client, d.namespace, objectName)
	if err == nil && len(endpoints) == 0 {
		return errors.New("a new Service gets no endpoint from kube-controller-manager, though its pod is ready")
	}
	return err
}

// ReadyEndpoints lists where a Service sends its traffic.
func ReadyEndpoints(ctx context.Context, client *kube.Client, namespace, service string) (ready []discovery.Endpoint, err error) {
	resource := discovery.SchemeGroupVersion.WithResource("endpointslices")
	found, err := list[discovery.EndpointSliceList](ctx, client, resource, namespace, discovery.LabelServiceName+"="+service)
	for _, slice := range found.Items {
		for _, endpoint := range slice.Endpoints {
			if len(endpoint.Addresses) > 0 && (endpoint.Conditions.Ready == nil || *endpoint.Conditions.Ready) {
				ready = append(ready, endpoint)
			}
		}
	}
	return ready, err
}

// list goes through the dynamic client, since each typed one adds to every agent's size.
func list[L any](ctx context.Context, client *kube.Client, resource schema.GroupVersionResource, namespace, selector string) (typed L, err error) {
	found, err := client.Dynamic.Resource(resource).Namespace(namespace).List(ctx, meta.ListOptions{LabelSelector: selector})
	if err != nil {
		return typed, fmt.Errorf("cannot list %s: %w", resource.Resource, err)
	}
	err = runtime.DefaultUnstructuredConverter.FromUnstructured(found.UnstructuredContent(), &typed)
	return typed, err
}

// Trouble says why a pod is not ready.
func Trouble(pod core.Pod) string {
	if pod.Status.Reason != "" {
		return pod.Status.Reason + ": " + pod.Status.Message
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := container.State.Waiting; waiting != nil {
			return strings.TrimSuffix(waiting.Reason+": "+waiting.Message, ": ")
		}
	}
	return cmp.Or(kubeobj.PodCondition(pod, core.PodReady).Message, "it is "+string(pod.Status.Phase))
}

// isPolicyDenial tells a policy's verdict from a webhook that is down, or a plugin that refuses all.
func isPolicyDenial(message string) bool {
	return strings.Contains(message, "denied the request") || strings.Contains(message, "denied request")
}

// refusesWorkloads tries copies of pods that run, as dry runs. Unless there are some and none
// gets in, a policy that refuses the check may be only strict. Policies mostly exempt kube-system.
func refusesWorkloads(ctx context.Context, client *kube.Client) bool {
	const enough = 20
	pods, err := client.Core.Pods(meta.NamespaceAll).List(ctx, meta.ListOptions{
		Limit: enough, LabelSelector: "!" + Label, FieldSelector: "status.phase=Running,metadata.namespace!=" + meta.NamespaceSystem})
	if err != nil {
		return true
	}
	return len(pods.Items) > 0 && !slices.ContainsFunc(pods.Items, func(pod core.Pod) bool {
		twin := &core.Pod{ObjectMeta: meta.ObjectMeta{Name: NewName(), Labels: pod.Labels, Annotations: pod.Annotations}, Spec: pod.Spec}
		_, err := client.Core.Pods(pod.Namespace).Create(ctx, twin, meta.CreateOptions{DryRun: []string{meta.DryRunAll}})
		return err == nil
	})
}
