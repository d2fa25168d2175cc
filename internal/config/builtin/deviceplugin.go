package builtin

import (
	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/node/protocol"
)

// devicePlugin tells kubelet of the GPUs. The image of their nodes has the driver and the runtime.
var devicePlugin = Addon{
	Name: "slipway/nvidia",
	Wanted: func(cluster *spec.ClusterSpec) (problem.Place, bool) {
		return cluster.At.Field("pools"), gpuPools(cluster) != nil
	},
	Objects: devicePluginObjects,
}

func gpuPools(cluster *spec.ClusterSpec) (names []string) {
	for _, pool := range cluster.Pools {
		if cluster.ImageOf(pool) == spec.AmazonLinuxGPU {
			names = append(names, pool.Name)
		}
	}
	return names
}

func devicePluginObjects(in Inputs) []fields {
	const sockets = kubeletDir + "/device-plugins"
	inPools := fields{"matchExpressions": []fields{{"key": protocol.PoolLabel, "operator": "In", "values": gpuPools(in.Cluster)}}}
	return workload{name: "nvidia-device-plugin", namespace: systemNamespace, cpu: "10m", memory: "32Mi",
		image: in.Images.Resolve("nvcr.io/nvidia/k8s-device-plugin:v0.17.3", in.At),
		// A pool may mix types with and without a GPU.
		args: map[string]spec.Values{"fail-on-init-error": {"false"}},
		container: fields{"command": []string{"nvidia-device-plugin"}, "volumeMounts": []fields{{"name": "sockets", "mountPath": sockets}},
			"securityContext": fields{"allowPrivilegeEscalation": false, "capabilities": fields{"drop": []string{"ALL"}}}},
		pod: fields{"hostNetwork": false, "automountServiceAccountToken": false, "volumes": []fields{{"name": "sockets", "hostPath": fields{"path": sockets}}},
			"affinity": fields{"nodeAffinity": fields{"requiredDuringSchedulingIgnoredDuringExecution": fields{"nodeSelectorTerms": []fields{inPools}}}}},
	}.daemonSet()
}
