package builtin

import (
	"slipway/internal/aws/awsname"
	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/node/protocol"
)

// Karpenter is its controller. Its CRDs follow its version, so it comes from upstream's chart.
var Karpenter = Addon{
	Name: "slipway/karpenter-controller",
	Wanted: func(cluster *spec.ClusterSpec) (problem.Place, bool) {
		return cluster.Platform.At.Field("karpenter"), cluster.Platform.Karpenter != nil && cluster.Provider.Cloud() != nil
	},
	Chart:     karpenterChart,
	Rights:    karpenterRights,
	Endpoints: []string{"sqs", "ssm"},
	Account:   spec.KarpenterAddon,
}

func karpenterChart(in Inputs) spec.Addon {
	cluster, login := in.Cluster, in.credentialsOf(spec.KarpenterAddon)
	settings := fields{"clusterName": in.Name, "interruptionQueue": awsname.InterruptionQueue(in.Name),
		"isolatedVPC": cluster.Provider.Cloud().Network.Topology == spec.Isolated}
	values := fields{"settings": settings, "extraVolumes": login.volumes, "replicas": min(2, cluster.FixedNodes()),
		// The chart's own would leave the second pod Pending where all fixed nodes share a zone.
		"topologySpreadConstraints": []fields{{"maxSkew": 1, "topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "ScheduleAnyway"}},
		"tolerations":               []fields{{"operator": "Exists", "effect": "NoSchedule"}}, // Every fixed pool may be tainted.
		// Cluster DNS may be waiting for a node that only Karpenter can launch.
		"dnsPolicy":  "Default",
		"controller": fields{"env": login.env, "extraVolumeMounts": login.mounts, "resources": fields{"requests": fields{"cpu": "200m", "memory": "512Mi"}}}}
	if cluster.Provider.EKS != nil {
		settings["eksControlPlane"] = true
	} else {
		settings["clusterEndpoint"] = "https://" + protocol.APIAddress // Without one it would ask EKS. No node is given it.
	}
	helm := cluster.Platform.Karpenter.Helm()
	helm.Values = spec.MergeFields(values, helm.Values)
	return spec.Addon{At: helm.At, Name: spec.KarpenterAddon, Helm: helm}
}

// karpenterRights let it launch and end only instances with the cluster's tag and its own. The stack adds the right to pass the pools' roles.
func karpenterRights(cluster *spec.Cluster) []Right {
	name, region := cluster.Metadata.Name, cluster.Spec.Provider.Cloud().Region
	tagged := func(r Right, tags string) Right {
		return r.when(tags+awsname.OwnerTag(name), "owned").test("StringLike", tags+"karpenter.sh/nodepool", "*")
	}
	launching := []string{"ec2:CreateFleet", "ec2:RunInstances"}
	made := []string{"fleet/*", "instance/*", "volume/*", "network-interface/*", "launch-template/*", "spot-instances-request/*"}
	rights := append(keyRights(cluster),
		allow("SeeCapacity", "ec2:DescribeCapacityReservations", "ec2:DescribeImages", "ec2:DescribeInstances", "ec2:DescribeInstanceStatus",
			"ec2:DescribeInstanceTypeOfferings", "ec2:DescribeInstanceTypes", "ec2:DescribeLaunchTemplates", "ec2:DescribePlacementGroups",
			"ec2:DescribeSecurityGroups", "ec2:DescribeSpotPriceHistory", "ec2:DescribeSubnets", "iam:GetInstanceProfile", "iam:ListInstanceProfiles",
			"pricing:GetProducts"),
		allow("SeeStockImages", "ssm:GetParameter").on(awsname.ARN(region, "ssm", region, "", "parameter/aws/service/*")),
		allow("LaunchFrom", launching...).inEC2(cluster, "security-group/*", "subnet/*", "capacity-reservation/*", "placement-group/*").
			on(awsname.ARN(region, "ec2", region, "", "image/*"), awsname.ARN(region, "ec2", region, "", "snapshot/*")),
		tagged(allow("LaunchFromOwnTemplates", launching...).inEC2(cluster, "launch-template/*"), "aws:ResourceTag/"),
		tagged(allow("Launch", append(launching, "ec2:CreateLaunchTemplate")...).inEC2(cluster, made...), "aws:RequestTag/"),
		tagged(allow("TagAtLaunch", "ec2:CreateTags").inEC2(cluster, made...), "aws:RequestTag/").when("ec2:CreateAction", "CreateFleet",
			"CreateLaunchTemplate", "RunInstances"),
		tagged(allow("NameOwnInstances", "ec2:CreateTags").inEC2(cluster, "instance/*"), "aws:ResourceTag/").
			test("ForAllValues:StringEquals", "aws:TagKeys", "Name", "eks:eks-cluster-name", "karpenter.sh/nodeclaim"),
		tagged(allow("EndOwn", "ec2:DeleteLaunchTemplate", "ec2:TerminateInstances").inEC2(cluster, "instance/*", "launch-template/*"), "aws:ResourceTag/"),
		allow("HearOfInterruptions", "sqs:DeleteMessage", "sqs:GetQueueUrl", "sqs:ReceiveMessage").
			on(awsname.ARN(region, "sqs", region, awsname.OwnAccount, awsname.InterruptionQueue(name))),
		allow("FirstSpotInstance", "iam:CreateServiceLinkedRole").when("iam:AWSServiceName", "spot.amazonaws.com"))
	if cluster.Spec.Provider.EKS != nil {
		rights = append(rights, allow("FindTheAPI", "eks:DescribeCluster").on(awsname.ARN(region, "eks", region, awsname.OwnAccount, "cluster/"+name)))
	}
	return rights
}
