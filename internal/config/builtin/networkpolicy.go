package builtin

import (
	"slices"
	"strings"

	"slipway/internal/artifact"
	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
)

var firewallImage = artifact.Recipe{Image: "docker.io/cloudnativelabs/kube-router:v2.10.0",
	Programs: []string{"kube-router", "ipset", artifact.IPTables}, Entrypoint: []string{"kube-router"}}

// NetworkPolicy is the add-on that enforces them.
const NetworkPolicy = "slipway/network-policy"

// policyGuard stands in for it. It lets Slipway's own requests pass, since the apply that
// brings the first policy is planned while the guard is still there.
var policyGuard = Addon{
	Name: "slipway/policy-guard",
	Wanted: func(cluster *spec.ClusterSpec) (problem.Place, bool) {
		return cluster.Platform.At.Field("networkPolicy"), cluster.RefusesPolicies()
	},
	Objects: func(Inputs) (objects []fields) {
		refusal := kubeobj.Refusal{Name: "slipway-policy-guard", Group: "networking.k8s.io", Resource: "networkpolicies", Operation: "CREATE",
			When:    []string{"request.options.?fieldManager.orValue('') != 'slipway'"},
			Message: "nothing in this cluster would enforce it; set platform.networkPolicy: true in the cluster's spec, and run slipway apply"}
		for _, object := range refusal.Objects() {
			objects = append(objects, object.Object)
		}
		return objects
	},
}

var networkPolicy = Addon{
	Name: NetworkPolicy,
	Wanted: func(cluster *spec.ClusterSpec) (problem.Place, bool) {
		return cluster.Platform.At.Field("networkPolicy"), cluster.Platform.NetworkPolicy != nil && cluster.Provider.EKS == nil
	},
	Objects: networkPolicyObjects,
	Images:  []artifact.Recipe{firewallImage},
}

func networkPolicyObjects(in Inputs) []fields {
	health := fields{"host": "127.0.0.1", "port": protocol.PolicyHealthPort, "path": "/healthz"}
	w := workload{name: protocol.PolicyDaemonSet, namespace: systemNamespace, image: in.image(firewallImage), cpu: "25m", memory: "48Mi",
		args: map[string]spec.Values{"run-firewall": {"true"}, "run-router": {"false"}, "run-service-proxy": {"false"}, "enable-cni": {"false"},
			"netpol-default-deny": {"true"}, // Else a new pod is open until its rules are written.
			"health-addr":         {"127.0.0.1"}, "service-cluster-ip-range": {in.Cluster.Kubernetes.ServiceCIDR}},
		container: fields{"env": append(viaOwnBalancer(), fromPod("NODE_NAME", "spec.nodeName")), "readinessProbe": probe(health),
			"livenessProbe":   patientProbe(health),
			"securityContext": fields{"capabilities": fields{"add": []string{"NET_ADMIN", "NET_RAW"}}},
			"volumeMounts":    []fields{{"name": "lock", "mountPath": "/run/xtables.lock"}, {"name": "mark", "mountPath": "/mark", "readOnly": true}}},
		pod: fields{"volumes": []fields{{"name": "lock", "hostPath": fields{"path": "/run/xtables.lock", "type": "FileOrCreate"}},
			// kube-router leaves its rules behind. By this directory the agent knows that they are its to remove.
			{"name": "mark", "hostPath": fields{"path": paths.PolicyMark, "type": "DirectoryOrCreate"}}}},
	}
	if ports := in.Cluster.ControlPlane.APIServer.Args["service-node-port-range"]; ports != nil {
		w.args["service-node-port-range"] = spec.Values{strings.Join(ports, ",")}
	}
	w = w.withArgs(in.Cluster.Platform.NetworkPolicy.Args)
	return slices.Concat(w.daemonSet(),
		w.account().grant("Cluster", reading("", "namespaces", "nodes", "pods", "services"), reading("discovery.k8s.io", "endpointslices"),
			reading("networking.k8s.io", "networkpolicies")),
		grantee{"Group", "system:nodes", systemNamespace}.grantAs("slipway:see-network-policy", "", named(rule("apps", "daemonsets", "get"), w.name)))
}
