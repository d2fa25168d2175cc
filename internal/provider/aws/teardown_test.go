package aws

import (
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	classictypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"slipway/internal/problem/problemtest"
)

func TestTeardownClearsWhatKubernetesMadeFirst(t *testing.T) {
	r, fields := newRig(t), onAWS+"pools: [{name: a}]"
	must(t, r.apply(fields).Stop(t.Context(), nil))
	r.addStray()
	p, _ := r.open(fields)
	owner, owned, vpc := new("kubernetes.io/cluster/dev"), new("owned"), new("id-VPC")
	isLeft := func(name string) bool { return !slices.Contains(r.changes, "remove "+name) }
	remove := func(name *string) {
		if isLeft(*name) {
			r.note("remove", *name)
		}
	}
	p.api.classicBalancers = always[classic.DescribeLoadBalancersInput](classic.DescribeLoadBalancersOutput{LoadBalancerDescriptions: []classictypes.LoadBalancerDescription{
		{LoadBalancerName: new("classic"), VPCId: vpc}, {LoadBalancerName: new("elsewhere"), VPCId: new("vpc-other")}}})
	p.api.classicTags = serve(r.account, func(in *classic.DescribeTagsInput, out *classic.DescribeTagsOutput) error {
		for _, name := range in.LoadBalancerNames {
			out.TagDescriptions = append(out.TagDescriptions, classictypes.TagDescription{LoadBalancerName: &name, Tags: []classictypes.Tag{{Key: owner, Value: owned}}})
		}
		return nil
	})
	p.api.balancers = always[elb.DescribeLoadBalancersInput](elb.DescribeLoadBalancersOutput{LoadBalancers: []elbtypes.LoadBalancer{
		{LoadBalancerArn: new("balancer"), VpcId: vpc}, {LoadBalancerArn: new("shared"), VpcId: vpc}}})
	p.api.targetGroups = always[elb.DescribeTargetGroupsInput](elb.DescribeTargetGroupsOutput{TargetGroups: []elbtypes.TargetGroup{{TargetGroupArn: new("targets"), VpcId: vpc}}})
	p.api.balancerTags = serve(r.account, func(in *elb.DescribeTagsInput, out *elb.DescribeTagsOutput) error {
		for _, arn := range in.ResourceArns {
			value := map[bool]string{true: "shared", false: "owned"}[arn == "shared"]
			out.TagDescriptions = append(out.TagDescriptions, elbtypes.TagDescription{ResourceArn: &arn, Tags: []elbtypes.Tag{{Key: owner, Value: &value}}})
		}
		return nil
	})
	p.api.securityGroups = serve(r.account, func(_ *ec2.DescribeSecurityGroupsInput, out *ec2.DescribeSecurityGroupsOutput) error {
		if tag := (types.Tag{Key: owner, Value: owned}); isLeft("sg-service") {
			out.SecurityGroups = []types.SecurityGroup{{GroupId: new("sg-service"), Tags: []types.Tag{tag}},
				{GroupId: new("sg-nodes"), Tags: []types.Tag{tag, {Key: new("slipway/cluster"), Value: new("dev")}},
					IpPermissions: []types.IpPermission{{UserIdGroupPairs: []types.UserIdGroupPair{{GroupId: new("sg-nodes")}, {GroupId: new("sg-service")}}}}}}
		}
		return nil
	})
	p.api.revokeIngress = serve(r.account, func(in *ec2.RevokeSecurityGroupIngressInput, _ *ec2.RevokeSecurityGroupIngressOutput) error {
		for _, pair := range in.IpPermissions[0].UserIdGroupPairs {
			r.note("revoke", *pair.GroupId, "in", *in.GroupId)
		}
		return nil
	})
	p.api.deleteClassic = serve(r.account, func(in *classic.DeleteLoadBalancerInput, _ *classic.DeleteLoadBalancerOutput) error {
		remove(in.LoadBalancerName)
		return nil
	})
	p.api.deleteBalancer = serve(r.account, func(in *elb.DeleteLoadBalancerInput, _ *elb.DeleteLoadBalancerOutput) error {
		remove(in.LoadBalancerArn)
		return nil
	})
	p.api.deleteTargetGroup = serve(r.account, func(in *elb.DeleteTargetGroupInput, _ *elb.DeleteTargetGroupOutput) error {
		remove(in.TargetGroupArn)
		return nil
	})
	p.api.deleteSecurityGroup = serve(r.account, func(in *ec2.DeleteSecurityGroupInput, _ *ec2.DeleteSecurityGroupOutput) error {
		remove(in.GroupId)
		return nil
	})

	r.failures["slipway-dev-network"] = []string{"The vpc has dependencies."}
	problemtest.ExpectError(t, p.Teardown(t.Context()),
		"the stack slipway-dev-network is DELETE_FAILED: Culprit (AWS::Some::Thing): The vpc has dependencies; remove what still uses it, and run the command again")
	must(t, p.Teardown(t.Context()))
	must(t, p.Teardown(t.Context()))
	slices.Sort(r.changes[10:12]) // These two go at once.
	expect(t, r.changes, []string{"remove classic", "remove balancer", "remove targets", "revoke sg-service in sg-nodes", "remove sg-service", "terminate i-03",
		"resume pool-a", "delete pool-a", "terminate i-02", "delete control-plane-1", "delete control-plane", "delete etcd-1", "delete network", "delete network"})
	expect(t, len(r.stacks), 0)
}
