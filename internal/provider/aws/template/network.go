package template

import (
	"maps"
	"strings"

	"slipway/internal/aws/awsname"
	"slipway/internal/config/spec"
)

// Outputs of the network's stack.
const (
	VPCOutput       = "VPC"
	NodeGroupOutput = "NodeSecurityGroup"
	planeGroup      = "ControlPlaneSecurityGroup"
	connectGroup    = "InstanceConnectSecurityGroup"
	endpointGroup   = "EndpointSecurityGroup"
	balancerGroup   = "BalancerSecurityGroup"
)

const anywhere = "0.0.0.0/0"

func (c *Cluster) network() *Template {
	t := c.newTemplate("The network")
	var id Value = c.cloud().Network.VPCID
	if c.VPC == nil {
		id = c.addVPC(t)
	}
	t.output(VPCOutput, id)
	c.addSecurityGroups(t, id)
	c.addEndpoints(t, id)
	return t
}

func (c *Cluster) addVPC(t *Template) Value {
	const attachment, publicRoutes = "InternetGatewayAttachment", "PublicRouteTable"
	t.pinZones()
	id := t.add("VPC", vpc{CidrBlock: c.cloud().Network.CIDR, Support: true, Hostnames: true, Tags: c.tags("vpc")})
	if c.topology() != spec.Isolated {
		gateway := t.add("InternetGateway", internetGateway{c.tags("internet")})
		t.add(attachment, gatewayAttachment{VPC: id, Gateway: gateway})
		table := t.add(publicRoutes, routeTable{VPC: id, Tags: c.tags("public")})
		t.add("PublicRoute", route{Table: table, DestinationCidrBlock: anywhere, Gateway: gateway}, attachment)
	}
	for _, s := range c.networkSubnets() {
		kind, zone, _ := strings.Cut(s.name, "Subnet")
		natZone := zone
		if c.cloud().Network.SharedNAT {
			_, natZone, _ = strings.Cut(c.networkSubnets()[0].name, "Subnet")
		}
		made := t.output(s.name, t.add(s.name, subnet{VPC: id, AvailabilityZone: s.Zone, CidrBlock: s.cidr, GivesAddresses: s.GivesAddresses,
			Tags: c.tags(strings.ToLower(kind)+"-"+s.Zone, c.subnetTags(s))}))
		table := ref(publicRoutes)
		if !s.Public {
			table = t.add(privateRoutes(s), routeTable{VPC: id, Tags: c.tags("private-" + s.Zone)})
		}
		t.add(s.name+"Routes", routeAssociation{Subnet: made, Table: table})
		switch {
		case c.topology() != spec.NAT:
		case s.Public && zone == natZone:
			t.add("NATAddress"+zone, elasticIP{Domain: "vpc", Tags: c.tags("nat-" + s.Zone)}, attachment)
			t.add("NATGateway"+zone, natGateway{Allocation: attribute("NATAddress"+zone, "AllocationId"), Subnet: made, Tags: c.tags("nat-" + s.Zone)})
		case !s.Public:
			t.add("PrivateRoute"+zone, route{Table: table, DestinationCidrBlock: anywhere, NAT: ref("NATGateway" + natZone)})
		}
	}
	return id
}

// inNetwork names a subnet within the network's own stack.
func (c *Cluster) inNetwork(s Subnet) Value {
	if c.VPC == nil {
		return ref(s.name)
	}
	return s.ID
}

func privateRoutes(s Subnet) string { return strings.Replace(s.name, "Subnet", "RouteTable", 1) }

func (c *Cluster) subnetTags(s Subnet) map[string]string {
	tags := c.owned()
	if s.Public {
		tags["kubernetes.io/role/elb"] = "1"
	}
	if s.Public == (c.topology() == spec.Public) {
		maps.Copy(tags, map[string]string{awsname.NodesTag: "true", "kubernetes.io/role/internal-elb": "1"})
	}
	return tags
}

// Ranges returns those of the VPC.
func (c *Cluster) Ranges() []string {
	if c.VPC != nil {
		return c.VPC.Ranges
	}
	return []string{c.cloud().Network.CIDR}
}
