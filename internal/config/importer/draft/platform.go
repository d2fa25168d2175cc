package draft

import (
	"slices"
	"strings"

	"slipway/internal/config/iam"
	"slipway/internal/config/importer/source"
)

// Platform returns spec.platform.
func (d *Draft) Platform() *Node { return d.Spec.At("platform") }

// Chart marks the place of a chart that the source's tool would have installed, unless the spec has it.
func (d *Draft) Chart(name, namespace string, values Map, from ...*source.Field) {
	advice := "name the repository and the version of the chart " + name
	if name == podNetwork {
		advice = "no node becomes Ready without a pod network; name the chart, its version and its values"
	}
	helm := Map{"chart": placeholder("oci://registry.invalid/charts/"+name, advice), "version": "0.0.0", "namespace": namespace}
	if values != nil {
		helm["values"] = values
	}
	entry := Of(Map{"name": name, "helm": helm})
	entry.Get("helm", "chart").from = slices.DeleteFunc(from, func(f *source.Field) bool { return f == nil })
	d.Spec.Add("addons", entry)
}

const podNetwork = "pod-network"

// OwnPodNetwork is for a source that leaves the pod network to its user.
func (d *Draft) OwnPodNetwork(from *source.Field) {
	d.Spec.At("kubernetes").Set("cni", "none", from)
	d.Chart(podNetwork, "kube-system", nil, from)
}

// HasOwnPodNetwork reports whether the user brings one.
func (d *Draft) HasOwnPodNetwork() bool { return d.Spec.Get("kubernetes", "cni").String() == "none" }

// NoKubeProxy carries that over where the user's own pod network can replace it.
func (d *Draft) NoKubeProxy(from *source.Field) {
	if d.HasOwnPodNetwork() {
		d.Spec.At("kubernetes", "kubeProxy").Set("enabled", false, from)
	}
	from.Because("the built-in pod network needs kube-proxy")
}

// ClusterName returns it, as far as it is known.
func (d *Draft) ClusterName() string { return d.root.Get("metadata", "name").String() }

// autoscalerTag starts the tags by which cluster-autoscaler finds a group, and learns what its nodes are like.
const autoscalerTag = "k8s.io/cluster-autoscaler/"

// Tags gives a pool those of its instances. It notes one that shows that an autoscaler runs.
func (d *Draft) Tags(pool *Node, tags *source.Field) {
	for _, tag := range tags.Entries() {
		switch name := tag.Name(); {
		case strings.HasPrefix(name, autoscalerTag):
			d.Autoscales = true
			tag.Because(source.Moot)
		case name == "Name" || strings.HasPrefix(name, "kubernetes.io/cluster/") || strings.HasPrefix(name, "k8s.io/cluster/"):
			tag.Because(source.Moot)
		case name == "karpenter.sh/discovery":
			tag.Because("Slipway's Karpenter finds subnets without it; if the cluster has NodePools, import them too")
		default:
			pool.At("tags").Set(name, Content(tag))
		}
	}
}

// settleAutoscaler keeps it off for a source that has none. Slipway's is on by default where a pool has a range.
func (d *Draft) settleAutoscaler() {
	hasRange := slices.ContainsFunc(d.Pools(), func(pool *Node) bool { return pool.Get("min") != nil })
	if hasRange && !d.Autoscales && d.Provider != "ssh" {
		d.Spec.At("autoscaler").Set("enabled", Of(false).Noted("the source shows no sign of an autoscaler, so pools stay at min"))
	}
}

// PodsUseNodeRole is for a pool whose pods could reach the instance metadata, and with it the node's role.
func (n *Node) PodsUseNodeRole(from ...*source.Field) {
	n.Set("metadataHops", Of(2, from...).Noted("pods can take their node's role, as they could; remove metadataHops once they have workloadRoles"))
}

// InstanceProfile takes one that is given by its name or its ARN.
func (n *Node) InstanceProfile(profile *source.Field) {
	n.Set("instanceProfile", profile.Text()[strings.LastIndex(profile.Text(), "/")+1:], profile)
}

// completeEKS adds the pool without which nothing runs there, Karpenter's controller included.
func (d *Draft) completeEKS() {
	if slices.ContainsFunc(d.Pools(), func(pool *Node) bool { return pool.Get("karpenter") == nil }) {
		return
	}
	pool := d.NewPool("system", nil)
	pool.Set("count", 2)
	if len(d.Pools()) == 1 {
		pool.Todo("a placeholder; the source has no node group that Slipway can make, so describe the workers")
	} else {
		pool.Noted("a pool is added, as Karpenter's controller needs nodes that it does not make")
	}
}

// settleSignIn keeps the mappings of aws-auth there. An access entry takes neither each user name and group, nor an SSO role without its path.
func (d *Draft) settleSignIn() {
	signIn := d.Spec.Get("authentication", "aws")
	mappings := signIn.Get("identityMappings").Items()
	isEntry := func(mapping *Node) bool { return mapping.Get("backend") != nil }
	if d.Provider == "eks" && signIn.Get("backendMode") == nil && slices.ContainsFunc(mappings, func(m *Node) bool { return !isEntry(m) }) {
		signIn.Add("backendMode", iam.EKSConfigMap)
		if slices.ContainsFunc(mappings, isEntry) {
			signIn.Add("backendMode", iam.AccessEntries)
			return
		}
	}
	for _, mapping := range mappings {
		mapping.remove(mapping.Get("backend"))
	}
}
