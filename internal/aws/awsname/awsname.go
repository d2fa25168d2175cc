// Package awsname holds the names and tags by which the CLI, templates, nodes
// and controllers find a cluster's things in AWS.
package awsname

import (
	"strings"

	"slipway/internal/node/revision"
)

// Tags of Slipway's own. Every instance has the first two.
const (
	ClusterTag = "slipway/cluster"
	PoolTag    = "slipway/pool"
	// NodesTag marks the subnets and the security group that are for workers.
	NodesTag = "slipway/nodes"
	// UIDTag tells the stacks of two clusters of one name apart.
	UIDTag = "slipway/uid"
)

// OwnerTag is the tag by which Kubernetes' controllers know what is the cluster's.
func OwnerTag(cluster string) string { return "kubernetes.io/cluster/" + cluster }

// AutoscalerTags mark a group that the cluster's autoscaler may size.
func AutoscalerTags(cluster string) []string {
	return []string{"k8s.io/cluster-autoscaler/enabled", "k8s.io/cluster-autoscaler/" + cluster}
}

// AutoscalerAccount is the autoscaler's service account, in kube-system.
const AutoscalerAccount = "cluster-autoscaler"

// Role is the name of a pool's role and of its instance profile. Roles belong
// to no region and have 64 characters at most.
func Role(cluster, region, pool string) string {
	name := "slipway-" + cluster + "-" + pool
	return name[:min(len(name), 55)] + "-" + revision.Hash([]string{cluster, region, pool})[:8]
}

// WorkloadRole is the name of the role of a service account, given as NAMESPACE/NAME.
func WorkloadRole(cluster, region, account string) string {
	return Role(cluster, region, strings.ReplaceAll(account, "/", "_")) // No pool or namespace has an underscore in its name.
}

// ARN joins a service, a region, an account and a resource, in the partition of a cluster's region.
func ARN(clusterRegion string, parts ...string) string {
	return "arn:" + Partition(clusterRegion) + ":" + strings.Join(parts, ":")
}

// OwnAccount stands in a template for the account that it is deployed in.
const OwnAccount = "${AWS::AccountId}"

// Group is the name of a pool's Auto Scaling group, and of its stack.
func Group(cluster, pool string) string { return "slipway-" + cluster + "-pool-" + pool }

// DrainHook is the lifecycle hook by which a group waits for a node's drain.
const DrainHook = "slipway-drain"

// InterruptionQueue is the name of the queue from which Karpenter learns what AWS is about to do to its instances.
func InterruptionQueue(cluster string) string { return "slipway-" + cluster + "-interruptions" }

// Partition returns that of a region.
func Partition(region string) string {
	switch {
	case strings.HasPrefix(region, "cn-"):
		return "aws-cn"
	case strings.HasPrefix(region, "us-gov-"):
		return "aws-us-gov"
	default:
		return "aws"
	}
}

// Host returns the regional host of a service.
func Host(service, region string) string {
	host := service + "." + region + ".amazonaws.com"
	if Partition(region) == "aws-cn" {
		host += ".cn"
	}
	return host
}

// ProviderID is how Kubernetes names an instance.
func ProviderID(zone, instance string) string { return "aws:///" + zone + "/" + instance }

// PlacementLabels are the well-known labels that say where and what a node is.
func PlacementLabels(region, zone, instanceType string) map[string]string {
	return map[string]string{"topology.kubernetes.io/region": region, "topology.kubernetes.io/zone": zone, "node.kubernetes.io/instance-type": instanceType}
}

// PrivateDNSName is EC2's name for an instance, whatever domain its VPC gives the host name.
func PrivateDNSName(hostName, region string) string {
	label, _, _ := strings.Cut(hostName, ".")
	if region == "us-east-1" {
		return label + ".ec2.internal"
	}
	return label + "." + region + ".compute.internal"
}
