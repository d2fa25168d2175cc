package builtin

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"slipway/internal/artifact"
	"slipway/internal/config/problem"
	"slipway/internal/config/resolve"
	"slipway/internal/config/spec"
)

const (
	metalLBGroup     = "metallb.io"
	metalLBNamespace = "metallb-system"
	metalLBVersion   = "v0.15.2"
)

var (
	allocatorImage = artifact.Recipe{Image: "quay.io/metallb/controller:" + metalLBVersion, Programs: []string{"metallb-controller"},
		Entrypoint: []string{"metallb-controller"}}
	speakerImage = artifact.Recipe{Image: "quay.io/metallb/speaker:" + metalLBVersion, Programs: []string{"metallb-speaker"},
		Entrypoint: []string{"metallb-speaker"}}
)

// loadBalancer is MetalLB in layer 2 mode: one live node at a time answers ARP for a Service's address.
var loadBalancer = Addon{
	Name: "slipway/load-balancer",
	Wanted: func(cluster *spec.ClusterSpec) (problem.Place, bool) {
		return cluster.Platform.At.Field("loadBalancer"), cluster.Platform.LoadBalancer != nil && cluster.Provider.Cloud() == nil
	},
	Objects: loadBalancerObjects,
	Images:  []artifact.Recipe{allocatorImage, speakerImage},
}

func loadBalancerObjects(in Inputs) []fields {
	addresses := []string{}
	for _, text := range in.Cluster.Platform.LoadBalancer.Addresses {
		parsed, _ := spec.ParseAddressRange(text) // Checked on loading.
		addresses = append(addresses, parsed.String())
	}
	metadata := fields{"name": "slipway", "namespace": metalLBNamespace}
	return slices.Concat(metalLBDefinitions(), metalLBController(in), metalLBSpeaker(in), []fields{
		{"apiVersion": "v1", "kind": "Namespace", "metadata": fields{"name": metalLBNamespace,
			"labels": fields{"pod-security.kubernetes.io/enforce": "privileged"}}},
		{"apiVersion": metalLBGroup + "/v1beta1", "kind": "IPAddressPool", "metadata": metadata,
			"spec": fields{"addresses": addresses, "autoAssign": true, "avoidBuggyIPs": true}},
		{"apiVersion": metalLBGroup + "/v1beta1", "kind": "L2Advertisement", "metadata": metadata, "spec": fields{"ipAddressPools": []string{"slipway"}}},
	})
}

// WithAddresses gives the address pool the provider's range if the spec names none.
// A new local cluster has no network yet when its spec is compiled.
func WithAddresses(m resolve.Manifest, provided func() string) resolve.Manifest {
	if m.Addon != loadBalancer.Name || m.Object.GetKind() != "IPAddressPool" || provided == nil {
		return m
	}
	if named, isWanted, _ := unstructured.NestedStringSlice(m.Object.Object, "spec", "addresses"); isWanted && len(named) == 0 {
		m.Object = m.Object.DeepCopy()
		_ = unstructured.SetNestedStringSlice(m.Object.Object, []string{provided()}, "spec", "addresses") // spec is a mapping.
	}
	return m
}

// gossipSecret holds the key with which speakers tell each other that they live. The controller makes it.
const gossipSecret = "memberlist"

func metalLBController(in Inputs) []fields {
	health := fields{"path": "/metrics", "port": 7472}
	w := workload{name: "metallb-controller", namespace: metalLBNamespace, image: in.image(allocatorImage), cpu: "10m", memory: "32Mi",
		args:      map[string]spec.Values{"webhook-mode": {"disabled"}, "ml-secret-name": {gossipSecret}, "deployment": {"metallb-controller"}},
		container: fields{"readinessProbe": probe(health), "livenessProbe": patientProbe(health)}}
	return slices.Concat(w.deployment("Recreate"),
		w.account().grant("Cluster", reading("", "services", "namespaces", "nodes"), rule("", "services/status", "update"),
			rule("", "events", "create", "patch")),
		w.account().grant("", reading(metalLBGroup, "*"), rule(metalLBGroup, "ipaddresspools/status", "update"), reading("", "secrets"),
			rule("", "secrets", "create"),
			named(rule("apps", "deployments", "get"), w.name)))
}

func metalLBSpeaker(in Inputs) []fields {
	health := fields{"host": "127.0.0.1", "path": "/metrics", "port": 7472}
	w := workload{name: "metallb-speaker", namespace: metalLBNamespace, image: in.image(speakerImage), cpu: "10m", memory: "32Mi",
		args: map[string]spec.Values{"host": {"127.0.0.1"}, "ml-labels": {nameLabel + "=metallb-speaker"}, "ml-secret-key-path": {"/gossip"},
			// Control-plane nodes have that label, and may be all that there is.
			"ignore-exclude-lb": {"true"}},
		container: fields{"readinessProbe": probe(health), "livenessProbe": patientProbe(health),
			"env": append(viaOwnBalancer(), fromPod("METALLB_NODE_NAME", "spec.nodeName"), fromPod("METALLB_POD_NAME", "metadata.name"),
				fromPod("METALLB_ML_BIND_ADDR", "status.podIP")),
			"securityContext": fields{"readOnlyRootFilesystem": true, "allowPrivilegeEscalation": false,
				"capabilities": fields{"drop": []string{"ALL"}, "add": []string{"NET_RAW"}}},
			"volumeMounts": []fields{{"name": "gossip", "mountPath": "/gossip", "readOnly": true}}},
		pod: fields{"terminationGracePeriodSeconds": 2, "volumes": []fields{{"name": "gossip", "secret": fields{"secretName": gossipSecret}}}}}
	statuses := func(kind string) fields {
		return fields{"apiGroups": []string{metalLBGroup}, "resources": []string{kind, kind + "/status"}, "verbs": []string{"*"}}
	}
	return slices.Concat(w.daemonSet(),
		w.account().grant("Cluster", reading("", "services", "namespaces", "nodes"), reading("discovery.k8s.io", "endpointslices"),
			reading(metalLBGroup, "servicel2statuses"), rule("", "events", "create", "patch")),
		w.account().grant("", reading(metalLBGroup, "*"), statuses("servicel2statuses"), statuses("servicebgpstatuses"),
			reading("", "pods", "secrets", "configmaps")))
}

// metalLBDefinitions are the kinds that its programs watch. They check their own settings, so these have no schema.
func metalLBDefinitions() (definitions []fields) {
	for _, kind := range []string{"IPAddressPool", "L2Advertisement", "ServiceL2Status", "BGPPeer", "BGPAdvertisement", "BFDProfile", "Community",
		"ServiceBGPStatus"} {
		served := []string{"v1beta1"}
		if kind == "BGPPeer" {
			served = []string{"v1beta2", "v1beta1"}
		}
		var versions []fields
		for i, name := range served {
			versions = append(versions, fields{"name": name, "served": true, "storage": i == 0, "subresources": fields{"status": fields{}},
				"schema": fields{"openAPIV3Schema": fields{"type": "object", "x-kubernetes-preserve-unknown-fields": true}}})
		}
		plural := strings.NewReplacer("statuss", "statuses", "ys", "ies").Replace(strings.ToLower(kind) + "s")
		definitions = append(definitions, fields{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
			"metadata": fields{"name": plural + "." + metalLBGroup},
			"spec":     fields{"group": metalLBGroup, "scope": "Namespaced", "names": fields{"kind": kind, "plural": plural}, "versions": versions}})
	}
	return definitions
}
