package aws

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// serveVPC gives the account a VPC with private subnets in zones a and b, a public one in a,
// and endpoints for STS and for the first subnet's S3.
func (a *account) serveVPC(calls *api) {
	calls.vpcs = serve(a, func(in *ec2.DescribeVpcsInput, out *ec2.DescribeVpcsOutput) error {
		if in.VpcIds != nil && in.VpcIds[0] != "vpc-00000001" {
			return refusal("InvalidVpcID.NotFound", "")
		}
		out.Vpcs = []types.Vpc{{CidrBlockAssociationSet: []types.VpcCidrBlockAssociation{{CidrBlock: new("172.20.0.0/16")}}}}
		return nil
	})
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
		add("vpce-2", "s3", "rtb-a")
		if a.stacks["slipway-dev-network"] != nil {
			add("id-EndpointEc2", "ec2")
		}
		return nil
	})
	a.serveSecurityGroups(calls)
	a.serveClassicBalancers(calls)
	a.serveBalancers(calls)
}

func inVPC(network string) string {
	return "provider: {aws: {region: eu-west-1, network: {vpcID: vpc-00000001, " + network + "}}}\n  "
}

// deployed returns the templates that the account's stacks hold.
func (r *rig) deployed() rendered {
	r.t.Helper()
	templates := rendered{}
	for name, s := range r.stacks {
		var template any
		must(r.t, json.Unmarshal([]byte(s.body), &template))
		templates[strings.TrimPrefix(name, "slipway-dev-")] = template
	}
	return templates
}

func TestAVPCThatExistsGetsOnlySecurityGroups(t *testing.T) {
	r := newRig(t)
	r.apply(inVPC("subnetIDs: [subnet-0000001a, subnet-0000000a]") + "pools: [{name: a}]")
	templates := r.deployed()
	for name := range templates.at("network").(map[string]any) {
		if kind := templates.at("network " + name + " Type"); kind != "AWS::EC2::SecurityGroup" && kind != "AWS::EC2::SecurityGroupIngress" {
			t.Errorf("the network's stack has an %s", kind)
		}
	}
	templates.expect(t, map[string]string{
		"network NodeSecurityGroup P VpcId":         "vpc-00000001",
		"control-plane Balancer P Subnets":          "[subnet-0000001a]",
		"control-plane Member1Interface P SubnetId": "subnet-0000000a",
		"pool-a Group P VPCZoneIdentifier":          "[subnet-0000000a]",
	})
}

func TestAPrivateControlPlaneSpreadsOverTheSubnetsThatExist(t *testing.T) {
	r, rest := newRig(t), "controlPlane: {count: 3, endpoint: {internal: true}}"
	r.apply(inVPC("subnetIDs: [subnet-0000000a, subnet-0000000b, subnet-0000001a]") + rest)
	templates := r.deployed()
	expect(t, templates.all("control-plane", "EC2::NetworkInterface", "SubnetId"), []string{"subnet-0000000a", "subnet-0000000a", "subnet-0000000b"})
	templates.expect(t, map[string]string{
		"control-plane Balancer P Scheme":  "internal",
		"control-plane Balancer P Subnets": "[subnet-0000000a, subnet-0000000b]",
		"etcd-2 Volume P AvailabilityZone": "eu-west-1b",
	})
	r.expectRefusal(inVPC("subnetIDs: [subnet-0000000a]")+rest,
		"spec.controlPlane: would move dev-control-plane-2 out of subnet-0000000b in eu-west-1b, and so replace its address and etcd's data; change it back, or create a new cluster")
	r.expectRefusal(onAWS+rest,
		"spec.provider.aws.network.vpcID: cannot change from vpc-00000001 to none, since the control plane would lose its addresses; change it back, or create a new cluster")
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

func TestAnEmptyListOfZonesOrSubnetsIsAsNone(t *testing.T) {
	const subnets = "subnetIDs: [subnet-0000000a, subnet-0000001a]"
	for _, c := range []struct{ name, plain, empty string }{
		{"the network's zones", topology("aws", "nat"), topology("aws", "nat, zones: []")},
		{"the zones of a VPC that exists", inVPC(subnets), inVPC(subnets + ", zones: []")},
		{"a pool's zones", onAWS + "pools: [{name: a}]", onAWS + "pools: [{name: a, zones: []}]"},
		{"a pool's subnets", inVPC(subnets) + "pools: [{name: a}]", inVPC(subnets) + "pools: [{name: a, subnetIDs: []}]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			expect(t, render(t, c.empty, nil), render(t, c.plain, nil))
			r := newRig(t)
			r.apply(c.empty)
			r.expectNoChanges(c.plain)
			r.expectNoChanges(c.empty)
		})
	}
}
