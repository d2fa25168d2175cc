package compile

import (
	"slices"

	"slipway/internal/config/resolve"
	"slipway/internal/config/spec"
)

// cloudControllerObjects runs only the controllers for Services and for Nodes whose
// instance is gone. Nodes come with their id and zone, so none waits for it to be Ready.
func cloudControllerObjects(in Inputs, images *Images) []resolve.Manifest {
	cluster := &in.Spec.Cluster.Spec
	if cluster.Provider.AWS == nil {
		return nil
	}
	c := awsController{name: "aws-cloud-controller-manager", image: images.Resolve(in.Kubernetes.CloudControllerImage(), cluster.Registry.At), memory: "50Mi"}
	c.args = map[string]spec.Values{
		"cloud-provider": {"aws"}, "cluster-name": {in.Spec.Cluster.Metadata.Name}, "configure-cloud-routes": {"false"},
		"controllers": {"service-lb-controller,cloud-node-lifecycle-controller"}, "leader-elect-resource-name": {c.name}, "secure-port": {"0"},
	}
	return manifestsOf("slipway/cloud-controller", cluster.Provider.AWS.At, slices.Concat(c.objects(cluster), c.account().grant("", c.leaseRules()...),
		c.account().grant("Cluster", reading("", "nodes", "services"), rule("", "nodes", "patch", "update", "delete"), rule("", "services", "patch", "update"),
			rule("", "services/status", "patch", "update"), rule("", "events", "create", "patch", "update"))))
}
