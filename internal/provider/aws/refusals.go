package aws

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"slipway/internal/aws/awsname"
	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/node/versions"
	"slipway/internal/provider/aws/template"
)

const createAnew = "change it back, or create a new cluster"

// checkLayout refuses what would replace the network, and with it the control plane.
func (p *Provider) checkLayout(s *survey, problems *problem.List) {
	cloud, m := p.cloud(), p.recall()
	network, old := cloud.Network, m.Layout
	s.layout = layout{Region: cloud.Region, Topology: cmp.Or(network.Topology, spec.NAT), CIDR: network.CIDR, VPCID: network.VPCID,
		Private: p.cluster.Spec.IsPrivate()}
	fixed := func(at problem.Place, before, after any) {
		if before != after {
			problems.Errorf(at, "cannot change from %v to %v, since the control plane would lose its addresses; %s", before, after, createAnew)
		}
	}
	if m.Outputs != nil {
		fixed(cloud.At.Field("region"), old.Region, cloud.Region)
	}
	if !s.stacks[template.NetworkPart].stands() || old.Region == "" {
		return
	}
	fixed(network.At.Field("topology"), old.Topology, s.layout.Topology)
	fixed(network.At.Field("vpcID"), cmp.Or(old.VPCID, "none"), cmp.Or(network.VPCID, "none"))
	if old.VPCID+network.VPCID == "" {
		fixed(network.At.Field("cidr"), old.CIDR, network.CIDR)
	}
	s.layout.Zones = old.Zones
	if old.Zones != nil && len(network.Zones) > 0 {
		fixed(network.At.Field("zones"), listOf(old.Zones), listOf(network.Zones))
	}
	if !p.isEKS() && s.stacks[template.ControlPlanePart].stands() && old.Topology == s.layout.Topology {
		fixed(p.cluster.Spec.ControlPlane.Endpoint.At.Field("internal"), old.Private, s.layout.Private)
	}
}

func listOf(names []string) string { return strings.Join(slices.Sorted(slices.Values(names)), ", ") }

// checkRanges refuses a VPC whose addresses the cluster would take for its own.
func (s *survey) checkRanges(problems *problem.List) {
	kubernetes := s.Spec.Kubernetes
	ranges := map[string]string{"serviceCIDR": kubernetes.ServiceCIDR}
	if s.Spec.Provider.EKS == nil {
		ranges["podCIDR"] = kubernetes.PodCIDR
	}
	for field, text := range ranges {
		own, _ := netip.ParsePrefix(text)
		for _, text := range s.Ranges() {
			if vpc, _ := netip.ParsePrefix(text); own.Overlaps(vpc) {
				problems.Errorf(kubernetes.At.Field(field), "%s overlaps the VPC's %s; use another range", own, vpc)
			}
		}
	}
}

// checkPlacement finds machines that have nowhere to go.
func (s *survey) checkPlacement(at problem.Place, machines spec.Machines, problems *problem.List) {
	subnets := s.SubnetsOf(machines)
	zones := template.ZonesOf(subnets)
	for i, zone := range machines.Zones {
		if !slices.Contains(zones, zone) {
			problems.Errorf(at.Field("zones").Item(i), "has no subnet for these machines; use %s",
				listOf(template.ZonesOf(s.SubnetsOf(spec.Machines{SubnetIDs: machines.SubnetIDs}))))
		}
	}
	for i, subnet := range subnets[:len(machines.SubnetIDs)] {
		switch at := at.Field("subnetIDs").Item(i); {
		case len(machines.Zones) > 0 && !slices.Contains(machines.Zones, subnet.Zone):
			problems.Errorf(at, "is in %s, which is not among the zones %s", subnet.Zone, listOf(machines.Zones))
		case subnet.Public != (s.layout.Topology == spec.Public):
			problems.Errorf(at, "is %s, but the topology %s has its nodes in %s subnets", kindOf(subnet.Public), s.layout.Topology, kindOf(!subnet.Public))
		}
	}
}

func kindOf(public bool) string {
	if public {
		return "public"
	}
	return "private"
}

// checkMembers refuses to move a member, whose address and volume belong to its subnet.
func (s *survey) checkMembers(problems *problem.List) {
	pool := s.Spec.AllPools()[0]
	allowed, served, members := s.SubnetsOf(pool.Machines), template.ZonesOf(s.BalancerSubnets()), s.Members()
	for i, member := range members[:min(len(members), pool.Size())] {
		switch name := memberName(s.Metadata.Name, i+1); {
		case !slices.Contains(allowed, member):
			problems.Errorf(pool.At, "would move %s out of %s in %s, and so replace its address and etcd's data; %s", name, member.ID, member.Zone, createAnew)
		case !slices.Contains(served, member.Zone):
			problems.Errorf(s.Spec.Provider.AWS.Network.At.Field("subnetIDs"),
				"have no public subnet in %s for the API's load balancer; add one, or set controlPlane.endpoint.internal", member.Zone)
		case s.layout.Topology == spec.Public && !member.GivesAddresses:
			problems.Errorf(pool.At, "needs public addresses, but %s does not assign them; turn that on, or use another subnet", member.ID)
		case s.typeIn(pool, member.Zone) == "":
			problems.Errorf(pool.At.Field("instanceTypes"), "%s has none of %s for %s; add another type", member.Zone, listOf(pool.Types()), name)
		}
	}
}

func (s *survey) checkEKS(problems *problem.List) {
	plane := s.Spec.ControlPlane
	s.checkPlacement(plane.At, plane.Machines, problems)
	zones := template.ZonesOf(s.SubnetsOf(plane.Machines))
	if old := strings.Fields(s.Outputs[template.ControlPlanePart][template.ZonesOutput]); len(old) > 0 && !slices.Equal(old, zones) {
		problems.Errorf(plane.At, "would move from %s to %s, but EKS keeps its zones; name the old ones in controlPlane.zones", listOf(old), listOf(zones))
	} else if len(zones) == 1 {
		problems.Errorf(plane.At, "has subnets in %s alone, but EKS needs two zones", zones[0])
	}
}

// checkUpgrade holds the version against that of the deployed EKS cluster, which may have no node to ask.
func (p *Provider) checkUpgrade(s *survey, deployed *template.Template) error {
	var problems problem.List
	if old, err := versions.Parse(deployed.EKSVersion()); err == nil && (s.Needs.Kubernetes.Minor < old.Minor || s.Needs.Kubernetes.Minor > old.Minor+1) {
		problems.Errorf(p.cluster.Spec.Kubernetes.At.Field("version"), "EKS runs %s, and only goes up one minor at a time; use %[1]s or 1.%d", old, old.Minor+1)
	}
	return problems.Err()
}

// checkRegistries finds images that an isolated pool needs from another region's ECR, to which no endpoint leads.
func (s *survey) checkRegistries(pool spec.Pool, problems *problem.List) {
	for _, image := range s.Needs.Pools[pool.Name].Images {
		if _, region, isECR := awsname.ParseECR(image); isECR && s.HasEndpoints() && region != s.layout.Region {
			problems.Errorf(pool.At, "needs the image %s from %s, but isolated nodes reach only %s; copy it there", image, region, s.layout.Region)
		}
	}
}
