package template

import "slipway/internal/aws/awsname"

// controlPlaneRights are for the programs that run there with the instance's role.
func (c *Cluster) controlPlaneRights() []statement {
	rights := append([]statement{allow("AdmitNodes", everything, "ec2:DescribeInstances")}, c.cloudControllerRights()...)
	if c.Spec.Autoscales() {
		rights = append(rights, c.autoscalerRights()...)
	}
	if c.Spec.Backup != nil {
		rights = append(rights,
			allow("KeepBackups", []Value{c.object(awsname.BackupDir, "*")}, "s3:DeleteObject", "s3:DeleteObjectVersion", "s3:PutObject"),
			allow("ListBackups", []Value{c.arn("s3", "", "", c.Folder().Bucket)}, "s3:ListBucket", "s3:ListBucketVersions").
				when("StringLike", "s3:prefix", c.Folder().Key(awsname.BackupDir, "*")))
	}
	return rights
}

// cloudControllerRights let it change only what has the cluster's tag, which the API's balancer has not.
func (c *Cluster) cloudControllerRights() []statement {
	const elb = "elasticloadbalancing:"
	owner := awsname.OwnerTag(c.name())
	inEC2 := func(resource string) []Value { return []Value{c.arn("ec2", c.cloud().Region, "*", resource)} }
	return []statement{
		allow("SeeNetwork", everything, "ec2:DescribeAvailabilityZones", "ec2:DescribeInstanceTopology", "ec2:DescribeRegions", "ec2:DescribeRouteTables",
			"ec2:DescribeSecurityGroups", "ec2:DescribeSubnets", "ec2:DescribeVpcs", "ec2:DescribeAccountAttributes", "ec2:DescribeInternetGateways", elb+"Describe*"),
		allow("MakeBalancers", everything, "ec2:CreateSecurityGroup", elb+"CreateListener", elb+"CreateLoadBalancer", elb+"CreateTargetGroup").
			when("StringEquals", "aws:RequestTag/"+owner, "owned"),
		allow("TagNewBalancers", everything, elb+"AddTags").when("StringEquals", elb+"CreateAction", "CreateListener", "CreateLoadBalancer", "CreateTargetGroup"),
		allow("MakeGroupsInVPC", inEC2("vpc/*"), "ec2:CreateSecurityGroup"),
		allow("TagNewGroups", inEC2("security-group/*"), "ec2:CreateTags").when("StringEquals", "ec2:CreateAction", "CreateSecurityGroup"),
		allow("ChangeOwnBalancers", everything, "ec2:AuthorizeSecurityGroupIngress", "ec2:CreateTags", "ec2:DeleteSecurityGroup", "ec2:RevokeSecurityGroupIngress",
			elb+"AddTags", elb+"ApplySecurityGroupsToLoadBalancer", elb+"AttachLoadBalancerToSubnets", elb+"ConfigureHealthCheck", elb+"CreateListener",
			elb+"CreateLoadBalancerListeners", elb+"CreateLoadBalancerPolicy", elb+"DeleteListener", elb+"DeleteLoadBalancer", elb+"DeleteLoadBalancerListeners",
			elb+"DeleteTargetGroup", elb+"DeregisterInstancesFromLoadBalancer", elb+"DeregisterTargets", elb+"DetachLoadBalancerFromSubnets", elb+"ModifyListener",
			elb+"ModifyLoadBalancerAttributes", elb+"ModifyTargetGroup", elb+"ModifyTargetGroupAttributes", elb+"RegisterInstancesWithLoadBalancer", elb+"RegisterTargets",
			elb+"SetLoadBalancerPoliciesForBackendServer", elb+"SetLoadBalancerPoliciesOfListener", elb+"SetSecurityGroups").
			when("StringEquals", "aws:ResourceTag/"+owner, "owned"),
		allow("FirstBalancer", everything, "iam:CreateServiceLinkedRole").when("StringEquals", "iam:AWSServiceName", "elasticloadbalancing.amazonaws.com"),
	}
}

func (c *Cluster) autoscalerRights() []statement {
	return []statement{
		allow("SeeGroups", everything, "autoscaling:DescribeAutoScalingGroups", "autoscaling:DescribeAutoScalingInstances", "autoscaling:DescribeLaunchConfigurations",
			"autoscaling:DescribeScalingActivities", "autoscaling:DescribeTags", "ec2:DescribeImages", "ec2:DescribeInstanceTypes", "ec2:DescribeLaunchTemplateVersions",
			"ec2:GetInstanceTypesFromInstanceRequirements"),
		allow("SizeOwnGroups", everything, "autoscaling:SetDesiredCapacity", "autoscaling:TerminateInstanceInAutoScalingGroup").
			when("StringEquals", "aws:ResourceTag/"+awsname.AutoscalerTags(c.name())[1], "owned"),
	}
}
