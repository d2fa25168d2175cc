package compile

import (
	"maps"
	"slices"

	"slipway/internal/config/spec"
	"slipway/internal/node/protocol"
)

// awsController is a program in kube-system that calls AWS.
type awsController struct {
	name, image string
	command     []string
	args        map[string]spec.Values
	memory      string
}

func (c awsController) account() grantee { return grantee{"ServiceAccount", c.name} }

// objects returns its account and its workload. With a control plane of our
// own it runs there, on the host's network, since only that reaches the role.
func (c awsController) objects(cluster *spec.ClusterSpec) []fields {
	var args []string
	for _, name := range slices.Sorted(maps.Keys(c.args)) {
		for _, value := range c.args[name] {
			args = append(args, "--"+name+"="+escapeVariables(value))
		}
	}
	container := fields{"name": c.name, "image": c.image, "args": args,
		"env":       []fields{{"name": "AWS_REGION", "value": cluster.Provider.Cloud().Region}, {"name": "AWS_STS_REGIONAL_ENDPOINTS", "value": "regional"}},
		"resources": fields{"requests": fields{"cpu": "100m", "memory": c.memory}},
		"securityContext": fields{"runAsNonRoot": true, "runAsUser": 65534, "readOnlyRootFilesystem": true, "allowPrivilegeEscalation": false,
			"capabilities": fields{"drop": []string{"ALL"}}}}
	if c.command != nil {
		container["command"] = c.command
	}
	pod := fields{"serviceAccountName": c.name, "priorityClassName": "system-cluster-critical", "containers": []fields{container}, "dnsPolicy": "Default"}
	if cluster.Provider.EKS == nil {
		pod["hostNetwork"], pod["nodeSelector"] = true, fields{protocol.ControlPlaneRole: ""}
		pod["tolerations"] = []fields{{"key": protocol.ControlPlaneRole, "operator": "Exists"}}
	} else {
		pod["tolerations"] = []fields{{"operator": "Exists", "effect": "NoSchedule"}} // Every pool may be tainted.
	}
	labels := fields{"app.kubernetes.io/name": c.name}
	metadata := fields{"name": c.name, "namespace": systemNamespace, "labels": labels}
	return []fields{
		{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata},
		{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": fields{"replicas": 1, "selector": fields{"matchLabels": labels},
			// Two on one host would want the same port.
			"strategy": fields{"type": "Recreate"}, "template": fields{"metadata": fields{"labels": labels}, "spec": pod}}},
	}
}

func (c awsController) leaseRules() []fields {
	return []fields{rule("coordination.k8s.io", "leases", "create"), named(rule("coordination.k8s.io", "leases", "get", "update"), c.name)}
}
