package addon

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	core "k8s.io/api/core/v1"
	policy "k8s.io/api/policy/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"slipway/internal/node/kubeobj"
	"slipway/internal/node/protocol"
	"slipway/internal/sys/retry"
)

// DNSBudget names CoreDNS's PodDisruptionBudget.
const DNSBudget = "slipway-coredns"

// dnsPatience is how long a drain waits for CoreDNS to recover.
const dnsPatience = time.Minute

// DNS is how CoreDNS is.
type DNS struct {
	Ready  int `json:"ready"`
	Wanted int `json:"wanted"`
	// Nodes are those with a ready pod.
	Nodes []string `json:"nodes"`
	// Message says what is wrong, if anything is.
	Message string `json:"message,omitempty"`

	pods []core.Pod
}

// LookAtDNS reads CoreDNS's Deployment and pods.
func LookAtDNS(ctx context.Context, api Reader) (DNS, error) {
	dns := DNS{Nodes: []string{}}
	live, err := api.Get(ctx, kubeobj.Reference("apps/v1", "Deployment", meta.NamespaceSystem, "coredns"))
	if err != nil {
		return dns, err
	}
	if live == nil {
		dns.Message = "the Deployment coredns is missing"
		return dns, nil
	}
	if dns.pods, err = podsOf(ctx, api, live); err != nil {
		return dns, err
	}
	dns.Wanted = int(numberAt(live, "spec", "replicas"))
	for _, pod := range dns.pods {
		if kubeobj.PodIsReady(pod) {
			dns.Ready++
			dns.Nodes = append(dns.Nodes, pod.Spec.NodeName)
		}
	}
	slices.Sort(dns.Nodes)
	dns.Nodes = slices.Compact(dns.Nodes)
	switch pod := worstOf(dns.pods); {
	case dns.Wanted == 0:
		dns.Message = "the Deployment coredns has 0 replicas"
	case pod != nil:
		dns.Message = placeOf(*pod) + " is not ready: " + troubleOf(*pod)
	case dns.Ready < dns.Wanted:
		dns.Message = fmt.Sprintf("the Deployment coredns has %d of %d pods", dns.Ready, dns.Wanted)
	}
	return dns, nil
}

// isBroken reports whether no pod that is not ready is likely to be so soon.
func (d DNS) isBroken() bool {
	waiting := slices.DeleteFunc(slices.Clone(d.pods), func(pod core.Pod) bool { return kubeobj.PodIsReady(pod) || isStopping(pod) })
	return len(waiting) > 0 && !slices.ContainsFunc(waiting, func(pod core.Pod) bool {
		since := kubeobj.PodCondition(pod, core.PodReady).LastTransitionTime
		return since.IsZero() || time.Since(since.Time) < 2*dnsPatience
	})
}

// AwaitDNS gives CoreDNS time to recover from an earlier drain, and returns what is still
// wrong with it, if anything. It does not wait for pods that have long been failing.
func AwaitDNS(ctx context.Context, api Reader, waiting func(cause string)) error {
	return retry.For(ctx, dnsPatience, interval/2, func(ctx context.Context) error {
		dns, err := LookAtDNS(ctx, api)
		switch {
		case err != nil || dns.Ready >= dns.Wanted:
			return err
		case dns.isBroken():
			return retry.Final(errors.New(dns.Message))
		}
		waiting(dns.Message)
		return errors.New(dns.Message)
	})
}

// DNSHasNowhereToGo reports whether the scheduler finds no node for a CoreDNS pod.
func DNSHasNowhereToGo(ctx context.Context, api Reader) bool {
	dns, err := LookAtDNS(ctx, api)
	return err == nil && slices.ContainsFunc(dns.pods, isUnschedulable)
}

// AwaitSecondDNSNode returns once two nodes can run CoreDNS, or all of a new cluster's nodes have joined.
func AwaitSecondDNSNode(ctx context.Context, api Reader, expected int) error {
	return retry.For(ctx, joinPatience, 100*time.Millisecond, func(ctx context.Context) error {
		nodes, err := listNodes(ctx, api)
		if err != nil || count(nodes, takesDNS) >= 2 || count(nodes, hasJoined) >= expected {
			return err
		}
		return fmt.Errorf("%d of %d nodes have joined", count(nodes, hasJoined), expected)
	})
}

func takesDNS(node core.Node) bool {
	return hasJoined(node) && !node.Spec.Unschedulable && !slices.ContainsFunc(node.Spec.Taints, func(t core.Taint) bool {
		return t.Effect != core.TaintEffectPreferNoSchedule && t.Key != protocol.ControlPlaneRole && t.Key != "CriticalAddonsOnly"
	})
}

// BudgetForDNS returns CoreDNS's budget, or nil if the user has one: a pod with two cannot be evicted at all.
func BudgetForDNS(ctx context.Context, api Reader) (*unstructured.Unstructured, error) {
	podLabels := labels.Set{"k8s-app": "kube-dns"}
	budgets, err := list[policy.PodDisruptionBudget](ctx, api, "policy/v1", "PodDisruptionBudget", meta.NamespaceSystem, meta.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, budget := range budgets {
		selector, err := meta.LabelSelectorAsSelector(budget.Spec.Selector)
		if err == nil && budget.Name != DNSBudget && selector.Matches(podLabels) {
			return nil, nil
		}
	}
	budget := kubeobj.Unstructured(&policy.PodDisruptionBudget{
		TypeMeta:   meta.TypeMeta{APIVersion: "policy/v1", Kind: "PodDisruptionBudget"},
		ObjectMeta: meta.ObjectMeta{Namespace: meta.NamespaceSystem, Name: DNSBudget},
		Spec: policy.PodDisruptionBudgetSpec{
			Selector:                   &meta.LabelSelector{MatchLabels: podLabels},
			MaxUnavailable:             new(intstr.FromInt32(1)), // Unlike minAvailable, it lets a lone replica go.
			UnhealthyPodEvictionPolicy: new(policy.AlwaysAllow),
		},
	})
	delete(budget.Object, "status")
	return budget, nil
}
