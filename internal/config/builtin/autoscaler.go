package builtin

import (
	"slices"
	"strings"

	"slipway/internal/aws/awsname"
	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/node/versions"
)

// Autoscaler is cluster-autoscaler.
var Autoscaler = Addon{
	Name: "slipway/autoscaler",
	Wanted: func(cluster *spec.ClusterSpec) (problem.Place, bool) {
		return cluster.Autoscaler.At, cluster.Autoscales()
	},
	Objects:   autoscalerObjects,
	Rights:    autoscalerRights,
	Endpoints: []string{"autoscaling"},
	Account:   awsname.AutoscalerAccount,
}

func autoscalerObjects(in Inputs) []fields {
	cluster := in.Cluster
	w := workload{name: awsname.AutoscalerAccount, namespace: systemNamespace, image: autoscalerImage(in), cpu: "100m", memory: "300Mi",
		container: fields{"command": []string{"/cluster-autoscaler"}},
		args: map[string]spec.Values{
			"cloud-provider":              {"aws"},
			"node-group-auto-discovery":   {"asg:tag=" + strings.Join(awsname.AutoscalerTags(in.Name), ",")},
			"balance-similar-node-groups": {"true"},
			"expander":                    {"least-waste"},
		}}
	w = w.withArgs(cluster.Autoscaler.Args)
	if cluster.Provider.EKS != nil && !slices.ContainsFunc(cluster.Pools, func(pool spec.Pool) bool { return pool.Size() > 0 }) {
		in.Problems.Warnf(in.At, "has no node to run on while every pool is empty; give one pool a min of 1")
	}
	clusterRules := []fields{
		reading("", "nodes", "pods", "namespaces", "services", "replicationcontrollers", "persistentvolumes", "persistentvolumeclaims"),
		reading("apps", "daemonsets", "replicasets", "statefulsets"), reading("batch", "jobs"), reading("policy", "poddisruptionbudgets"),
		reading("storage.k8s.io", "storageclasses", "csinodes", "csidrivers", "csistoragecapacities", "volumeattachments"),
		rule("", "nodes", "update"), rule("", "pods/eviction", "create"), rule("", "pods/status", "update"), rule("", "events", "create", "patch"),
	}
	if in.Kubernetes.Minor >= 34 { // From here on its scheduler knows dynamic resources.
		clusterRules = append(clusterRules, reading("resource.k8s.io", "deviceclasses", "resourceslices", "resourceclaims"))
	}
	return slices.Concat(w.awsController(cluster), w.account().grant("Cluster", clusterRules...),
		w.account().grant("", append(w.leaseRules(), rule("", "configmaps", "create", "list", "watch"),
			named(rule("", "configmaps", "get", "update", "delete"), "cluster-autoscaler-status", "cluster-autoscaler-priority-expander"))...))
}

func autoscalerImage(in Inputs) string {
	cluster := in.Cluster
	autoscaler, upstream := cluster.Autoscaler, in.Kubernetes.AutoscalerImage(versions.UpstreamRegistry)
	switch {
	case autoscaler.Image != "":
		return in.Images.Resolve(autoscaler.Image, autoscaler.At.Field("image"))
	case autoscaler.Registry == "":
		return in.Images.Resolve(upstream, autoscaler.At)
	case autoscaler.Registry == versions.UpstreamRegistry && cluster.Provider.Cloud().Network.Topology == spec.Isolated:
		in.Problems.Warnf(autoscaler.At.Field("registry"), "cannot be reached from an isolated network, unless registry.mirrors has it")
	}
	image := in.Kubernetes.AutoscalerImage(autoscaler.Registry)
	in.Images.Copy(image, upstream)
	return image
}

func autoscalerRights(cluster *spec.Cluster) []Right {
	return []Right{
		allow("SeeGroups", "autoscaling:DescribeAutoScalingGroups", "autoscaling:DescribeAutoScalingInstances", "autoscaling:DescribeLaunchConfigurations",
			"autoscaling:DescribeScalingActivities", "autoscaling:DescribeTags", "ec2:DescribeImages", "ec2:DescribeInstanceTypes",
			"ec2:DescribeLaunchTemplateVersions",
			"ec2:GetInstanceTypesFromInstanceRequirements"),
		allow("SizeOwnGroups", "autoscaling:SetDesiredCapacity", "autoscaling:TerminateInstanceInAutoScalingGroup").
			when("aws:ResourceTag/"+awsname.AutoscalerTags(cluster.Metadata.Name)[1], "owned"),
	}
}
