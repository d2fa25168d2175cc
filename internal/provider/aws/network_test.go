package aws

import (
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	classictypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"slipway/internal/problem/problemtest"
)

// serveVPC gives the account a VPC with private subnets in zones a and b, a public one in a,
// and endpoints for STS and for the first subnet's S3.
func (a *account) serveVPC(calls *api) {
	calls.vpcs = always[ec2.DescribeVpcsInput](ec2.DescribeVpcsOutput{Vpcs: []types.Vpc{{CidrBlockAssociationSet: []types.VpcCidrBlockAssociation{{CidrBlock: new("172.20.0.0/16")}}}}})
	calls.subnets = always[ec2.DescribeSubnetsInput](ec2.DescribeSubnetsOutput{Subnets: []types.Subnet{{SubnetId: new("subnet-0000000a"), AvailabilityZone: new("eu-west-1a")},
		{SubnetId: new("subnet-0000000b"), AvailabilityZone: new("eu-west-1b")}, {SubnetId: new("subnet-0000001a"), AvailabilityZone: new("eu-west-1a")}}})
	calls.routeTables = always[ec2.DescribeRouteTablesInput](ec2.DescribeRouteTablesOutput{RouteTables: []types.RouteTable{
		{RouteTableId: new("rtb-a"), Associations: []types.RouteTableAssociation{{SubnetId: new("subnet-0000000a")}}},
		{RouteTableId: new("rtb-main"), Associations: []types.RouteTableAssociation{{Main: new(true)}}},
		{RouteTableId: new("rtb-public"), Associations: []types.RouteTableAssociation{{SubnetId: new("subnet-0000001a")}}, Routes: []types.Route{{GatewayId: new("igw-1")}}}}})
	calls.endpoints = serve(a, func(_ *ec2.DescribeVpcEndpointsInput, out *ec2.DescribeVpcEndpointsOutput) error {
		add := func(id, service string, tables ...string) {
			out.VpcEndpoints = append(out.VpcEndpoints, types.VpcEndpoint{VpcEndpointId: &id, ServiceName: new("com.amazonaws.eu-west-1." + service), State: "available",
				VpcEndpointType: "Interface", PrivateDnsEnabled: new(tables == nil), RouteTableIds: tables})
		}
		add("vpce-1", "sts")
		if add("vpce-2", "s3", "rtb-a"); a.stacks["slipway-dev-network"] != nil {
			add("id-EndpointEc2", "ec2")
		}
		return nil
	})
	calls.securityGroups = always[ec2.DescribeSecurityGroupsInput](ec2.DescribeSecurityGroupsOutput{})
	calls.interfaces = always[ec2.DescribeNetworkInterfacesInput](ec2.DescribeNetworkInterfacesOutput{})
	calls.classicBalancers = always[classic.DescribeLoadBalancersInput](classic.DescribeLoadBalancersOutput{})
	calls.balancers = always[elb.DescribeLoadBalancersInput](elb.DescribeLoadBalancersOutput{})
	calls.targetGroups = always[elb.DescribeTargetGroupsInput](elb.DescribeTargetGroupsOutput{})
}

func inVPC(network string) string {
	return "provider: {aws: {region: eu-west-1, network: {vpcID: vpc-00000001, " + network + "}}}\n  "
}

func TestEndpointsThatExistAreReused(t *testing.T) {
	r, fields := newRig(t), inVPC("topology: isolated, subnetIDs: [subnet-0000000a]")+"registry: {url: r.test}"
	r.apply(fields)
	made := func(text string) bool { return strings.Contains(r.stacks["slipway-dev-network"].body, text) }
	expect(t, []bool{made("EndpointS3"), made("EndpointSts"), made("EndpointEc2")}, []bool{false, false, true})
	r.expectNoChanges(fields) // Its own endpoint is not taken for another's.

	r.apply(strings.Replace(fields, "0a]", "0a, subnet-0000000b]", 1))
	expect(t, []bool{made("EndpointS3"), made("rtb-main"), made("rtb-a")}, []bool{true, true, false})
}

func TestWhatWouldFailIsFoundBeforeAnyChange(t *testing.T) {
	for _, c := range []struct{ name, fields, want string }{
		{"an unknown zone", "provider: {aws: {region: eu-west-1, network: {zones: [eu-west-1z]}}}",
			"spec.provider.aws.network.zones[0]: this account has no zone eu-west-1z; use eu-west-1a, eu-west-1b, eu-west-1c, eu-west-1d"},
		{"a pool outside the zones", onAWS + "pools: [{name: a, zones: [eu-west-1d]}]",
			"spec.pools[0].zones[0]: has no subnet for these machines; use eu-west-1a, eu-west-1b, eu-west-1c"},
		{"an unknown image", onAWS + "pools: [{name: a, image: ami-0000dead}]",
			"spec.pools[0].image: there is no image ami-0000dead in eu-west-1 that this account may use; name another by its id"},
		{"an image of another architecture", onAWS + "pools: [{name: a, image: ami-00000002, instanceTypes: [m7g.large]}]",
			"spec.pools[0].image: ami-00000002 is for amd64, but m7g.large is arm64"},
		{"an unknown type", onAWS + "pools: [{name: a, instanceTypes: [m7i.lrage]}]",
			"spec.pools[0].instanceTypes[0]: AWS offers no m7i.lrage in eu-west-1a, eu-west-1b, eu-west-1c; use another type"},
		{"an unknown subnet", inVPC("subnetIDs: [subnet-000000ff]"), "spec.provider.aws.network.subnetIDs[0]: vpc-00000001 has no subnet subnet-000000ff"},
		{"a subnet in the wrong zone", inVPC("subnetIDs: [subnet-0000000a, subnet-0000000b], zones: [eu-west-1a]"),
			"spec.provider.aws.network.subnetIDs[1]: is in eu-west-1b, which is not among the zones eu-west-1a"},
		{"no private subnet", inVPC("subnetIDs: [subnet-0000001a]"),
			"spec.provider.aws.network.subnetIDs: have no private subnet, where the topology nat has its nodes; a public one has a route to an internet gateway"},
		{"no subnet for the balancer", inVPC("subnetIDs: [subnet-0000000b, subnet-0000001a]"),
			"spec.provider.aws.network.subnetIDs: have no public subnet in eu-west-1b for the API's load balancer; add one, or set controlPlane.endpoint.internal"},
		{"a VPC in the pods' range", inVPC("subnetIDs: [subnet-0000000a]") + "kubernetes: {podCIDR: 172.20.0.0/16}",
			"spec.kubernetes.podCIDR: 172.20.0.0/16 overlaps the VPC's 172.20.0.0/16; use another range"},
		{"EKS in one zone", strings.Replace(inVPC("subnetIDs: [subnet-0000000a, subnet-0000001a]"), "aws", "eks", 1) + "pools: [{name: a}]",
			"spec.controlPlane: has subnets in eu-west-1a alone, but EKS needs two zones"},
	} {
		t.Run(c.name, func(t *testing.T) { newRig(t).expectRefusal(c.fields, c.want) })
	}
}

// expectRefusal compares what follows the file's name and position.
func (r *rig) expectRefusal(fields, want string) {
	r.t.Helper()
	p, needs := r.open(fields)
	_, err := p.Survey(r.t.Context(), needs)
	if err == nil {
		r.t.Fatal("it was accepted")
	}
	problemtest.Equal(r.t, err.Error()[max(strings.Index(err.Error(), "spec."), 0):], want)
	expect(r.t, r.changes, nil)
}

func TestWhatWouldReplaceTheControlPlaneIsRefused(t *testing.T) {
	r := newRig(t)
	r.apply(onAWS)
	const why = ", since the control plane would lose its addresses; change it back, or create a new cluster"
	for fields, want := range map[string]string{
		"provider: {aws: {region: eu-west-1, network: {cidr: 10.41.0.0/16}}}":  "spec.provider.aws.network.cidr: cannot change from 10.40.0.0/16 to 10.41.0.0/16" + why,
		"provider: {aws: {region: eu-west-1, network: {topology: public}}}":    "spec.provider.aws.network.topology: cannot change from nat to public" + why,
		"provider: {aws: {region: eu-west-1, network: {zones: [eu-west-1a]}}}": "spec.provider.aws.network.zones: cannot change from eu-west-1a, eu-west-1b, eu-west-1c to eu-west-1a" + why,
		onAWS + "controlPlane: {endpoint: {internal: true}}":                   "spec.controlPlane.endpoint.internal: cannot change from false to true" + why,
		onAWS + "controlPlane: {zones: [eu-west-1b]}": "spec.controlPlane: would move dev-control-plane-1 out of id-PrivateSubnetA in eu-west-1a, " +
			"and so replace its address and etcd's data; change it back, or create a new cluster",
	} {
		r.expectRefusal(fields, want)
	}
	r.expectNoChanges("provider: {aws: {region: eu-west-1, network: {zones: [eu-west-1c, eu-west-1a, eu-west-1b]}}}")

	r.memory = nil
	r.expectRefusal("provider: {aws: {region: eu-west-1, network: {cidr: 10.41.0.0/16}}}",
		"the stack slipway-dev-network has another VPC or other subnets than the spec, and the control plane would lose its addresses; give network its earlier fields")
}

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
