package compile

import (
	"maps"
	"slices"
	"strings"

	"slipway/internal/aws/awsname"
	"slipway/internal/config/problem"
	"slipway/internal/config/resolve"
	"slipway/internal/config/spec"
	"slipway/internal/node/versions"
)

func autoscalerObjects(in Inputs, images *Images, problems *problem.List) []resolve.Manifest {
	cluster := &in.Spec.Cluster.Spec
	if !cluster.Autoscales() {
		return nil
	}
	at := cluster.Autoscaler.At
	c := awsController{name: awsname.AutoscalerAccount, image: autoscalerImage(in, images, problems), command: []string{"/cluster-autoscaler"}, memory: "300Mi",
		args: map[string]spec.Values{
			"cloud-provider":              {"aws"},
			"node-group-auto-discovery":   {"asg:tag=" + strings.Join(awsname.AutoscalerTags(in.Spec.Cluster.Metadata.Name), ",")},
			"balance-similar-node-groups": {"true"},
			"expander":                    {"least-waste"},
		}}
	if cluster.Provider.Cloud().Network.Topology == spec.Isolated {
		c.args["aws-use-static-instance-list"] = spec.Values{"true"}
	}
	maps.Copy(c.args, cluster.Autoscaler.Args)
	if cluster.Provider.EKS != nil && !slices.ContainsFunc(cluster.Pools, func(pool spec.Pool) bool { return pool.Size() > 0 }) {
		problems.Warnf(at, "has no node to run on while every pool is empty; give one pool a min of 1")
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
	return manifestsOf("slipway/autoscaler", at, slices.Concat(c.objects(cluster), c.account().grant("Cluster", clusterRules...),
		c.account().grant("", append(c.leaseRules(), rule("", "configmaps", "create", "list", "watch"),
			named(rule("", "configmaps", "get", "update", "delete"), "cluster-autoscaler-status", "cluster-autoscaler-priority-expander"))...)))
}

func autoscalerImage(in Inputs, images *Images, problems *problem.List) string {
	cluster := &in.Spec.Cluster.Spec
	autoscaler, upstream := cluster.Autoscaler, in.Kubernetes.AutoscalerImage(versions.UpstreamRegistry)
	switch {
	case autoscaler.Image != "":
		return images.Resolve(autoscaler.Image, autoscaler.At.Field("image"))
	case autoscaler.Registry == "":
		return images.Resolve(upstream, autoscaler.At)
	case autoscaler.Registry == versions.UpstreamRegistry && cluster.Provider.Cloud().Network.Topology == spec.Isolated:
		problems.Warnf(autoscaler.At.Field("registry"), "cannot be reached from an isolated network, unless registry.mirrors has it")
	}
	image := in.Kubernetes.AutoscalerImage(autoscaler.Registry)
	images.upstream[image] = upstream
	return image
}
