package builtin

import (
	"slices"

	"slipway/internal/aws/awsname"
	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
)

var cloudController = Addon{
	Name: "slipway/cloud-controller",
	Wanted: func(cluster *spec.ClusterSpec) (problem.Place, bool) {
		return cluster.Provider.At.Field("aws"), cluster.Provider.AWS != nil
	},
	Objects:   cloudControllerObjects,
	Rights:    cloudControllerRights,
	Endpoints: []string{"elasticloadbalancing"},
}

// cloudControllerObjects runs only the controllers for Services and for Nodes whose
// instance is gone. Nodes come with their id and zone, so none waits for it to be Ready.
func cloudControllerObjects(in Inputs) []fields {
	w := workload{name: "aws-cloud-controller-manager", namespace: systemNamespace, cpu: "100m", memory: "50Mi",
		image: in.Images.Resolve(in.Kubernetes.CloudControllerImage(), in.Cluster.Registry.At)}
	w.args = map[string]spec.Values{
		"cloud-provider": {"aws"}, "cluster-name": {in.Name}, "configure-cloud-routes": {"false"},
		"controllers": {"service-lb-controller,cloud-node-lifecycle-controller"}, "leader-elect-resource-name": {w.name}, "secure-port": {"0"},
	}
	return slices.Concat(w.awsController(in.Cluster), w.account().grant("", w.leaseRules()...),
		w.account().grant("Cluster", reading("", "nodes", "services"), rule("", "nodes", "patch", "update", "delete"), rule("", "services", "patch", "update"),
			rule("", "services/status", "patch", "update"), rule("", "events", "create", "patch", "update")))
}

// cloudControllerRights let it change only what has the cluster's tag, which the API's balancer has not.
func cloudControllerRights(cluster *spec.Cluster) []Right {
	const elb = "elasticloadbalancing:"
	owner := awsname.OwnerTag(cluster.Metadata.Name)
	return []Right{
		allow("SeeNetwork", "ec2:DescribeAvailabilityZones", "ec2:DescribeInstanceTopology", "ec2:DescribeRegions", "ec2:DescribeRouteTables",
			"ec2:DescribeSecurityGroups", "ec2:DescribeSubnets", "ec2:DescribeVpcs", "ec2:DescribeAccountAttributes", "ec2:DescribeInternetGateways",
			elb+"Describe*"),
		allow("MakeBalancers", "ec2:CreateSecurityGroup", elb+"CreateListener", elb+"CreateLoadBalancer", elb+"CreateTargetGroup").
			when("aws:RequestTag/"+owner, "owned"),
		allow("TagNewBalancers", elb+"AddTags").when(elb+"CreateAction", "CreateListener", "CreateLoadBalancer", "CreateTargetGroup"),
		allow("MakeGroupsInVPC", "ec2:CreateSecurityGroup").inEC2(cluster, "vpc/*"),
		allow("TagNewGroups", "ec2:CreateTags").inEC2(cluster, "security-group/*").when("ec2:CreateAction", "CreateSecurityGroup"),
		allow("ChangeOwnBalancers", "ec2:AuthorizeSecurityGroupIngress", "ec2:CreateTags", "ec2:DeleteSecurityGroup", "ec2:RevokeSecurityGroupIngress",
			elb+"AddTags", elb+"ApplySecurityGroupsToLoadBalancer", elb+"AttachLoadBalancerToSubnets", elb+"ConfigureHealthCheck", elb+"CreateListener",
			elb+"CreateLoadBalancerListeners", elb+"CreateLoadBalancerPolicy", elb+"DeleteListener", elb+"DeleteLoadBalancer",
			elb+"DeleteLoadBalancerListeners",
			elb+"DeleteTargetGroup", elb+"DeregisterInstancesFromLoadBalancer", elb+"DeregisterTargets", elb+"DetachLoadBalancerFromSubnets",
			elb+"ModifyListener",
			elb+"ModifyLoadBalancerAttributes", elb+"ModifyTargetGroup", elb+"ModifyTargetGroupAttributes", elb+"RegisterInstancesWithLoadBalancer",
			elb+"RegisterTargets",
			elb+"SetLoadBalancerPoliciesForBackendServer", elb+"SetLoadBalancerPoliciesOfListener", elb+"SetSecurityGroups").
			when("aws:ResourceTag/"+owner, "owned"),
		allow("FirstBalancer", "iam:CreateServiceLinkedRole").when("iam:AWSServiceName", "elasticloadbalancing.amazonaws.com"),
	}
}
