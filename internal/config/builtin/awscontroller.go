package builtin

import (
	"slipway/internal/config/spec"
	"slipway/internal/node/protocol"
)

// Right is a statement of an IAM policy.
type Right struct {
	Name    string
	Actions []string
	// InEC2 narrows it to EC2 resources of the cluster's region, such as vpc/*.
	InEC2 string
	// Key, if set, is a condition key that must equal one of Values.
	Key    string
	Values []string
}

func allow(name string, actions ...string) Right { return Right{Name: name, Actions: actions} }

func (r Right) on(resources string) Right {
	r.InEC2 = resources
	return r
}

func (r Right) when(key string, values ...string) Right {
	r.Key, r.Values = key, values
	return r
}

// awsController returns the objects of a program that calls AWS. With a control plane
// of our own it runs there, on the host's network, since only that reaches the role.
func (w workload) awsController(cluster *spec.ClusterSpec) []fields {
	w.container = spec.MergeFields(w.container, fields{
		"env": []fields{{"name": "AWS_REGION", "value": cluster.Provider.Cloud().Region}, {"name": "AWS_STS_REGIONAL_ENDPOINTS", "value": "regional"}}})
	pod := fields{"priorityClassName": "system-cluster-critical", "dnsPolicy": "Default"}
	if cluster.Provider.EKS == nil {
		pod["hostNetwork"], pod["nodeSelector"] = true, fields{protocol.ControlPlaneRole: ""}
		pod["tolerations"] = []fields{{"key": protocol.ControlPlaneRole, "operator": "Exists"}}
	} else {
		pod["tolerations"] = []fields{{"operator": "Exists", "effect": "NoSchedule"}} // Every pool may be tainted.
	}
	// Two on one host would want the same port.
	return w.objects("Deployment", pod, fields{"replicas": 1, "strategy": fields{"type": "Recreate"}})
}

func (w workload) leaseRules() []fields {
	return []fields{rule("coordination.k8s.io", "leases", "create"), named(rule("coordination.k8s.io", "leases", "get", "update"), w.name)}
}
