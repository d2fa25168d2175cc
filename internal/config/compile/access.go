package compile

import (
	"slices"

	rbac "k8s.io/api/rbac/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"slipway/internal/node/kubeobj"
	"slipway/internal/node/protocol"
	"slipway/internal/node/versions"
)

// accessObjects returns Slipway's namespace, and then the rights that nodes and the API server need in every cluster.
func accessObjects(hosted bool) []*unstructured.Unstructured {
	nodes := kubeobj.Subjects(rbac.GroupKind, "system:nodes")
	rule := func(group, verb string, resources ...string) rbac.PolicyRule {
		return rbac.PolicyRule{APIGroups: []string{group}, Resources: resources, Verbs: []string{verb}}
	}
	// A node's checks find the DNS pods, and reach the check's pod through the API server.
	// No other pod runs in Slipway's namespace, and that one has no token and no volume.
	objects := slices.Concat([]*unstructured.Unstructured{kubeobj.Reference("v1", "Namespace", "", protocol.Namespace)},
		kubeobj.Grant(meta.NamespaceSystem, "slipway:checks", nodes, rule("discovery.k8s.io", "list", "endpointslices")),
		kubeobj.Grant(protocol.Namespace, "slipway:checks", nodes, rule("", "get", "pods/log", "pods/proxy"), rule("", "create", "pods/exec")))
	if hosted {
		return objects
	}
	follow := func(names ...string) rbac.PolicyRule {
		return rbac.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, ResourceNames: names, Verbs: []string{"get", "list", "watch"}}
	}
	objects = slices.Concat(objects,
		kubeobj.Grant(protocol.Namespace, "peers", nodes, follow(protocol.PeersConfigMap)),
		// kubelet may ask for these before the Node authorizer has heard of their pod, and would then back off.
		kubeobj.Grant(meta.NamespaceSystem, "slipway:core-addons", nodes, follow(versions.KubeProxy, versions.CoreDNS, "kube-root-ca.crt")))
	return append(objects,
		kubeobj.BindClusterRole("slipway:renew-node-certificates", "system:certificates.k8s.io:certificatesigningrequests:selfnodeclient", nodes),
		kubeobj.BindClusterRole("slipway:call-kubelets", "system:kubelet-api-admin", kubeobj.Subjects(rbac.UserKind, protocol.KubeletClient)))
}
