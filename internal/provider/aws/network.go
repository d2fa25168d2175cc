package aws

import (
	"context"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"slipway/internal/aws/awsapi"
	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/provider/aws/template"
)

func filter(name string, values ...string) []types.Filter {
	return []types.Filter{{Name: &name, Values: values}}
}

func tagsOf(list []types.Tag) map[string]string {
	tags := map[string]string{}
	for _, tag := range list {
		tags[sdk.ToString(tag.Key)] = sdk.ToString(tag.Value)
	}
	return tags
}

func (p *Provider) findNetwork(ctx context.Context, s *survey, problems *problem.List) (err error) {
	if p.cloud().Network.VPCID == "" {
		err = p.chooseZones(ctx, s, problems)
	} else {
		err = p.readVPC(ctx, s, problems)
	}
	if err == nil && problems.Err() == nil {
		s.checkRanges(problems)
	}
	return err
}

// oldZones have neither EKS nor today's instance types.
var oldZones = []string{"use1-az3", "usw1-az2", "cac1-az3"}

func (p *Provider) chooseZones(ctx context.Context, s *survey, problems *problem.List) error {
	s.Zones = s.layout.Zones
	if s.Zones != nil {
		return nil
	}
	out, err := p.api.zones(ctx, &ec2.DescribeAvailabilityZonesInput{})
	if err != nil {
		return err
	}
	var known, usual []string
	for _, zone := range out.AvailabilityZones {
		known = append(known, *zone.ZoneName)
		if sdk.ToString(zone.ZoneType) == "availability-zone" && !slices.Contains(oldZones, sdk.ToString(zone.ZoneId)) {
			usual = append(usual, *zone.ZoneName)
		}
	}
	network := p.cloud().Network
	for i, zone := range network.Zones {
		if !slices.Contains(known, zone) {
			problems.Errorf(network.At.Field("zones").Item(i), "this account has no zone %s; use %s", zone, listOf(known))
		}
	}
	s.Zones = network.Zones
	if len(s.Zones) == 0 {
		s.Zones = slices.Sorted(slices.Values(usual))[:min(len(usual), 3)]
	}
	s.layout.Zones = s.Zones
	return nil
}

func (p *Provider) readVPC(ctx context.Context, s *survey, problems *problem.List) error {
	network := p.cloud().Network
	out, err := p.api.vpcs(ctx, &ec2.DescribeVpcsInput{VpcIds: []string{network.VPCID}})
	if awsapi.HasCode(err, "InvalidVpcID.NotFound") {
		problems.Errorf(network.At.Field("vpcID"), "this account has no such VPC in %s", s.layout.Region)
		return nil
	} else if err != nil {
		return err
	}
	s.VPC = &template.VPC{}
	for _, vpc := range out.Vpcs {
		for _, block := range vpc.CidrBlockAssociationSet {
			if block.CidrBlockState == nil || block.CidrBlockState.State == types.VpcCidrBlockStateCodeAssociated {
				s.VPC.Ranges = append(s.VPC.Ranges, *block.CidrBlock)
			}
		}
	}
	if s.VPC.Subnets, err = p.subnetsOf(ctx, network.VPCID); err != nil {
		return err
	}
	groups, err := p.securityGroupsOf(ctx, network.VPCID)
	if err != nil {
		return err
	}
	s.checkIDs(groups, problems)
	if problems.Err() == nil {
		s.checkSubnets(problems)
	}
	if s.HasEndpoints() {
		err = p.findEndpoints(ctx, s)
	}
	if s.Spec.UsesInstanceConnect() && err == nil {
		err = p.findConnectEndpoint(ctx, s)
	}
	return err
}

func (p *Provider) subnetsOf(ctx context.Context, vpc string) (map[string]template.Subnet, error) {
	forTables, forSubnets := &ec2.DescribeRouteTablesInput{Filters: filter("vpc-id", vpc)}, &ec2.DescribeSubnetsInput{Filters: filter("vpc-id", vpc)}
	tables, err := all(ctx, p.api.routeTables, forTables, &forTables.NextToken, func(page *ec2.DescribeRouteTablesOutput) ([]types.RouteTable, *string) {
		return page.RouteTables, page.NextToken
	})
	if err != nil {
		return nil, err
	}
	tableOf := map[string]types.RouteTable{} // The main one is associated with no subnet.
	for _, table := range tables {
		for _, association := range table.Associations {
			if association.SubnetId != nil || sdk.ToBool(association.Main) {
				tableOf[sdk.ToString(association.SubnetId)] = table
			}
		}
	}
	found, err := all(ctx, p.api.subnets, forSubnets, &forSubnets.NextToken, func(page *ec2.DescribeSubnetsOutput) ([]types.Subnet, *string) { return page.Subnets, page.NextToken })
	subnets := map[string]template.Subnet{}
	for _, subnet := range found {
		table, hasOwn := tableOf[*subnet.SubnetId]
		if !hasOwn {
			table = tableOf[""]
		}
		subnets[*subnet.SubnetId] = template.Subnet{Zone: *subnet.AvailabilityZone, RouteTable: sdk.ToString(table.RouteTableId),
			GivesAddresses: sdk.ToBool(subnet.MapPublicIpOnLaunch),
			Public:         slices.ContainsFunc(table.Routes, func(route types.Route) bool { return strings.HasPrefix(sdk.ToString(route.GatewayId), "igw-") }),
			IsDeadEnd: !slices.ContainsFunc(table.Routes, func(route types.Route) bool {
				return sdk.ToString(route.DestinationCidrBlock) == "0.0.0.0/0" && route.State != types.RouteStateBlackhole
			})}
	}
	return subnets, err
}

func (p *Provider) securityGroupsOf(ctx context.Context, vpc string) ([]types.SecurityGroup, error) {
	return p.describeSecurityGroups(ctx, filter("vpc-id", vpc))
}

func (p *Provider) describeSecurityGroups(ctx context.Context, filters []types.Filter) ([]types.SecurityGroup, error) {
	input := &ec2.DescribeSecurityGroupsInput{Filters: filters}
	return all(ctx, p.api.securityGroups, input, &input.NextToken, func(page *ec2.DescribeSecurityGroupsOutput) ([]types.SecurityGroup, *string) {
		return page.SecurityGroups, page.NextToken
	})
}

func (p *Provider) interfacesIn(ctx context.Context, securityGroup string) ([]types.NetworkInterface, error) {
	input := &ec2.DescribeNetworkInterfacesInput{Filters: filter("group-id", securityGroup)}
	return all(ctx, p.api.interfaces, input, &input.NextToken, func(page *ec2.DescribeNetworkInterfacesOutput) ([]types.NetworkInterface, *string) {
		return page.NetworkInterfaces, page.NextToken
	})
}

// vpc is the one that the cluster's network is in; empty before it has one.
func (p *Provider) vpc() string { return p.outputs(template.NetworkPart)[template.VPCOutput] }

// checkIDs finds the subnets and security groups that the VPC lacks.
func (s *survey) checkIDs(groups []types.SecurityGroup, problems *problem.List) {
	check := func(at problem.Place, machines spec.Machines) {
		for i, id := range machines.SubnetIDs {
			if _, exists := s.VPC.Subnets[id]; !exists {
				problems.Errorf(at.Field("subnetIDs").Item(i), "%s has no subnet %s", s.layout.VPCID, id)
			}
		}
		for i, id := range machines.SecurityGroupIDs {
			if !slices.ContainsFunc(groups, func(g types.SecurityGroup) bool { return *g.GroupId == id }) {
				problems.Errorf(at.Field("securityGroupIDs").Item(i), "%s has no security group %s", s.layout.VPCID, id)
			}
		}
	}
	network := s.Spec.Provider.Cloud().Network
	check(network.At, spec.Machines{SubnetIDs: network.SubnetIDs})
	check(s.Spec.ControlPlane.At, s.Spec.ControlPlane.Machines)
	for _, pool := range s.Spec.Pools {
		check(pool.At, pool.Machines)
	}
}

func (s *survey) checkSubnets(problems *problem.List) {
	network := s.Spec.Provider.Cloud().Network
	for i, id := range network.SubnetIDs {
		if zone := s.VPC.Subnets[id].Zone; len(network.Zones) > 0 && !slices.Contains(network.Zones, zone) {
			problems.Errorf(network.At.Field("subnetIDs").Item(i), "is in %s, which is not among the zones %s", zone, listOf(network.Zones))
		}
	}
	kind, zones := kindOf(s.layout.Topology == spec.Public), template.ZonesOf(s.SubnetsOf(spec.Machines{}))
	if zones == nil {
		problems.Errorf(network.At.Field("subnetIDs"),
			"have no %s subnet, where the topology %s has its nodes; a public one has a route to an internet gateway", kind, s.layout.Topology)
		return
	}
	for i, zone := range network.Zones {
		if !slices.Contains(zones, zone) {
			problems.Errorf(network.At.Field("zones").Item(i), "subnetIDs have no %s subnet in %s; add one", kind, zone)
		}
	}
}

// warnOfDeadEnds is no refusal, since nodes may have a proxy or endpoints.
func (p *Provider) warnOfDeadEnds(s *survey) {
	var ids []string
	for _, pool := range s.Spec.AllPools() {
		for _, subnet := range s.SubnetsOf(pool.Machines) {
			if subnet.IsDeadEnd && s.layout.Topology == spec.NAT && !slices.Contains(ids, subnet.ID) {
				ids = append(ids, subnet.ID)
			}
		}
	}
	if ids != nil {
		p.about.Warn(fmt.Sprintf("nodes in %s have no default route, so they may never reach S3 and join; add one to a NAT gateway, or use the topology isolated", listOf(ids)))
	}
}
