package kube

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	policy "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"slipway/internal/node/kubeobj"
	"slipway/internal/sys/retry"
)

// Uncordon lifts Slipway's cordon.
func (c *Client) Uncordon(ctx context.Context, name string) error {
	node, err := c.Core.Nodes().Get(ctx, name, meta.GetOptions{})
	if err != nil || !kubeobj.IsCordonedBySlipway(node) {
		return IgnoreNotFound(err)
	}
	return c.setCordon(ctx, name, nil, nil)
}

// cordon leaves another's as theirs.
func (c *Client) cordon(ctx context.Context, name string) error {
	node, err := c.Core.Nodes().Get(ctx, name, meta.GetOptions{})
	if err != nil || node.Spec.Unschedulable {
		return err
	}
	return c.setCordon(ctx, name, true, "true")
}

func (c *Client) setCordon(ctx context.Context, name string, unschedulable, annotation any) error {
	return c.patchNode(ctx, name, map[string]any{"spec": map[string]any{"unschedulable": unschedulable},
		"metadata": map[string]any{"annotations": map[string]any{kubeobj.CordonAnnotation: annotation}}})
}

// IgnoreNotFound turns the error for a missing object into none.
func IgnoreNotFound(err error) error {
	if errors.IsNotFound(err) {
		return nil
	}
	return err
}

// Waiver lets a drain delete the pods that one budget holds, when it would hold them for ever.
type Waiver struct {
	Namespace, Budget string
	Applies           func(context.Context) bool
}

// waives is asked about a pod that a budget holds. The API evicts no pod that has two, so one that selects it is that one.
func (c *Client) waives(ctx context.Context, w Waiver, pod core.Pod) bool {
	if pod.Namespace != w.Namespace {
		return false
	}
	budget, err := c.Dynamic.Resource(policy.SchemeGroupVersion.WithResource("poddisruptionbudgets")).Namespace(w.Namespace).
		Get(ctx, w.Budget, meta.GetOptions{})
	if err != nil {
		return false
	}
	selected, _, _ := unstructured.NestedStringMap(budget.Object, "spec", "selector", "matchLabels")
	return labels.SelectorFromSet(selected).Matches(labels.Set(pod.Labels)) && w.Applies(ctx)
}

// Drain cordons a node and evicts its pods, as far as their disruption budgets
// allow within the timeout. It tells waiting what holds it up most.
func (c *Client) Drain(ctx context.Context, name string, timeout time.Duration, waiver Waiver, waiting func(string)) error {
	if err := c.cordon(ctx, name); err != nil {
		return IgnoreNotFound(err)
	}
	patientUntil := time.Now().Add(min(successorTimeout, timeout/2))
	err := retry.For(ctx, timeout, 500*time.Millisecond, func(ctx context.Context) error {
		left, err := c.evictAll(ctx, name, waiver, time.Now().Before(patientUntil))
		if err != nil || len(left) == 0 {
			return err
		}
		waiting(summarize(left))
		return fmt.Errorf("%s", strings.Join(left, ", "))
	})
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("the drain did not end within %s: %w; free it, or raise drainTimeout", timeout, err)
	}
	return err
}

const stopping = "is stopping"

// summarize names one of the pods that are left. One that is held matters more than those that are on their way out.
func summarize(left []string) string {
	first := max(slices.IndexFunc(left, func(state string) bool { return !strings.HasSuffix(state, stopping) }), 0)
	if len(left) == 1 {
		return left[first]
	}
	return fmt.Sprintf("%s, and %d more to go", left[first], len(left)-1)
}

// successorTimeout is how long a drain lets the last ready pod of a workload wait for another.
const successorTimeout = 2 * time.Minute

func (c *Client) evictAll(ctx context.Context, node string, waiver Waiver, isPatient bool) (left []string, err error) {
	// Else two drains could each take one of the last two pods.
	c.evicting.Lock()
	defer c.evicting.Unlock()
	pods, err := c.Core.Pods("").List(ctx, meta.ListOptions{FieldSelector: "spec.nodeName=" + node})
	if err != nil {
		return nil, err
	}
	for _, pod := range slices.DeleteFunc(pods.Items, kubeobj.StaysInDrain) {
		state := stopping
		switch {
		case pod.DeletionTimestamp != nil:
		case isPatient && c.awaitsSuccessor(ctx, pod):
			state = "is the last ready one of its workload, and waits for another"
		default:
			state = c.evict(ctx, pod, waiver)
		}
		left = append(left, "pod "+pod.Namespace+"/"+pod.Name+" "+state)
	}
	return left, nil
}

// evict says what has become of the pod.
func (c *Client) evict(ctx context.Context, pod core.Pod, waiver Waiver) string {
	eviction := &policy.Eviction{ObjectMeta: meta.ObjectMeta{Name: pod.Name, Namespace: pod.Namespace}}
	err := c.Core.RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").Body(eviction).Do(ctx).Error()
	cause, isBudget := errors.StatusCause(err, policy.DisruptionBudgetCause)
	if isBudget && c.waives(ctx, waiver, pod) {
		isBudget, err = false, c.Core.Pods(pod.Namespace).Delete(ctx, pod.Name, meta.DeleteOptions{})
	}
	switch {
	case isBudget:
		return "is held by a PodDisruptionBudget (" + cause.Message + ")"
	case IgnoreNotFound(err) != nil:
		return "cannot be evicted (" + err.Error() + ")"
	default:
		return stopping
	}
}

// awaitsSuccessor is for Deployments and StatefulSets that have no budget: after one drain, both replicas often lie on one node.
func (c *Client) awaitsSuccessor(ctx context.Context, pod core.Pod) bool {
	for _, label := range []string{apps.DefaultDeploymentUniqueLabelKey, apps.StatefulSetRevisionLabel} {
		if hash := pod.Labels[label]; hash != "" && kubeobj.PodIsReady(pod) {
			replicas, err := c.Core.Pods(pod.Namespace).List(ctx, meta.ListOptions{LabelSelector: label + "=" + hash})
			return err == nil && kubeobj.IsLastReady(pod, replicas.Items)
		}
	}
	return false
}
