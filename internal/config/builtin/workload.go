package builtin

import (
	"maps"
	"slices"

	"slipway/internal/config/spec"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/protocol"
)

// workload is one program, in pods of its name, with a service account of its name.
type workload struct {
	name, namespace, image string
	args                   map[string]spec.Values
	cpu, memory            string
	// container and pod are merged over what every workload has.
	container, pod fields
	// sidecars run in the same pod. Only what makes a container counts of them.
	sidecars []workload
}

const nameLabel = "app.kubernetes.io/name"

func (w workload) labels() fields { return fields{nameLabel: w.name} }

func (w workload) metadata() fields {
	return fields{"name": w.name, "namespace": w.namespace, "labels": w.labels()}
}

func (w workload) account() grantee { return grantee{"ServiceAccount", w.name, w.namespace} }

// withArgs returns the workload with the user's flags over its own.
func (w workload) withArgs(args map[string]spec.Values) workload {
	w.args = maps.Clone(w.args)
	maps.Copy(w.args, args)
	return w
}

func (w workload) flags() (flags []string) {
	for _, name := range slices.Sorted(maps.Keys(w.args)) {
		for _, value := range w.args[name] {
			flags = append(flags, "--"+name+"="+kubeobj.EscapeVariables(value))
		}
	}
	return flags
}

func (w workload) asContainer() fields {
	container := fields{"name": w.name, "image": w.image, "args": w.flags(), "resources": fields{"requests": fields{"cpu": w.cpu, "memory": w.memory}},
		"securityContext": fields{"runAsNonRoot": true, "runAsUser": 65534, "readOnlyRootFilesystem": true, "allowPrivilegeEscalation": false,
			"capabilities": fields{"drop": []string{"ALL"}}}}
	maps.Copy(container, w.container)
	return container
}

// objects returns the account, and a workload of the given kind. settings go into its spec.
func (w workload) objects(kind string, pod, settings fields) []fields {
	containers := []fields{w.asContainer()}
	for _, sidecar := range w.sidecars {
		containers = append(containers, sidecar.asContainer())
	}
	pod["serviceAccountName"], pod["containers"] = w.name, containers
	maps.Copy(pod, w.pod)
	settings["selector"], settings["template"] = fields{"matchLabels": w.labels()}, fields{"metadata": fields{"labels": w.labels()}, "spec": pod}
	return []fields{
		{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": w.metadata()},
		{"apiVersion": "apps/v1", "kind": kind, "metadata": w.metadata(), "spec": settings},
	}
}

// deployment runs one pod, wherever CoreDNS could run.
func (w workload) deployment(strategy string) []fields {
	tolerations := []fields{{"key": protocol.ControlPlaneRole, "operator": "Exists"}, {"key": "CriticalAddonsOnly", "operator": "Exists"}}
	// By default the pod would stay on a lost node for five minutes.
	for _, taint := range []string{"node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"} {
		tolerations = append(tolerations, fields{"key": taint, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 30})
	}
	pod := fields{"priorityClassName": "system-cluster-critical", "tolerations": tolerations}
	return w.objects("Deployment", pod, fields{"replicas": 1, "strategy": fields{"type": strategy}})
}

// daemonSet runs a pod on the network of every node.
func (w workload) daemonSet() []fields {
	pod := fields{"priorityClassName": "system-node-critical", "hostNetwork": true, "tolerations": []fields{{"operator": "Exists"}}}
	return w.objects("DaemonSet", pod, fields{})
}

// probe asks often, so that a rollout does not wait for it.
func probe(request fields) fields {
	return fields{"httpGet": request, "periodSeconds": 2, "timeoutSeconds": 5}
}

// patientProbe restarts a container only after a minute of failures.
func patientProbe(request fields) fields {
	return fields{"httpGet": request, "periodSeconds": 10, "timeoutSeconds": 5, "failureThreshold": 6}
}

func fromPod(variable, field string) fields {
	return fields{"name": variable, "valueFrom": fields{"fieldRef": fields{"fieldPath": field}}}
}

// viaOwnBalancer has a pod on the node's network call the API as kubelet does. On a new node it starts before kube-proxy has a rule for the Service.
func viaOwnBalancer() []fields {
	return []fields{{"name": "KUBERNETES_SERVICE_HOST", "value": "127.0.0.1"}, {"name": "KUBERNETES_SERVICE_PORT", "value": protocol.BalancerPort}}
}
