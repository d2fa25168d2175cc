package template

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"slipway/internal/config/spec"
)

// Subnet is one of a new VPC or of one that exists.
type Subnet struct {
	// ID is empty until a new one is made, and Zone until AWS is asked about one that exists.
	ID, Zone string
	Public   bool
	// RouteTable and GivesAddresses are known of one that exists.
	RouteTable     string
	GivesAddresses bool
	// IsDeadEnd is set if its route table has no default route.
	IsDeadEnd bool
	// A new one has a name in the network's stack, and a range.
	name, cidr string
}

func (t *Template) subnet(s Subnet) Value { return t.known(s.ID, s.name) }

func (t *Template) subnets(list []Subnet) []Value {
	var ids []Value
	for _, s := range list {
		ids = append(ids, t.subnet(s))
	}
	return ids
}

// networkSubnets gives each zone of a new VPC an eighth of its range for nodes.
// The last quarter is for the small public subnets beside private ones.
func (c *Cluster) networkSubnets() []Subnet {
	network := c.cloud().Network
	if c.VPC != nil {
		return c.named(network.SubnetIDs)
	}
	var subnets []Subnet
	add := func(kind, zone, cidr string) {
		name := kind + "Subnet" + logicalName(strings.TrimPrefix(zone, c.cloud().Region))
		subnets = append(subnets, Subnet{ID: c.Outputs[NetworkPart][name], Zone: zone, Public: kind == "Public",
			GivesAddresses: c.topology() == spec.Public, name: name, cidr: cidr})
	}
	for i, zone := range c.Zones {
		if c.topology() == spec.Public {
			add("Public", zone, block(network.CIDR, 3, i))
			continue
		}
		add("Private", zone, block(network.CIDR, 3, i))
		if c.topology() == spec.NAT {
			add("Public", zone, block(network.CIDR, 5, 24+i))
		}
	}
	return subnets
}

// block returns the ith of the parts that more bits divide a range into.
func block(cidr string, bits, i int) string {
	whole := netip.MustParsePrefix(cidr) // Checked on loading.
	start, length := whole.Masked().Addr().As4(), whole.Bits()+bits
	binary.BigEndian.PutUint32(start[:], binary.BigEndian.Uint32(start[:])+uint32(i)<<(32-length))
	return netip.PrefixFrom(netip.AddrFrom4(start), length).String()
}

func (c *Cluster) named(ids []string) []Subnet {
	var subnets []Subnet
	for _, id := range ids {
		subnet := c.VPC.Subnets[id]
		subnet.ID = id
		subnets = append(subnets, subnet)
	}
	return subnets
}

// ofKind keeps the public or the private ones, and those of which nothing is known.
func ofKind(subnets []Subnet, public bool) []Subnet {
	return slices.DeleteFunc(subnets, func(s Subnet) bool { return s.Zone != "" && s.Public != public })
}

// SubnetsOf returns where such machines go.
func (c *Cluster) SubnetsOf(machines spec.Machines) []Subnet {
	if len(machines.SubnetIDs) > 0 {
		return c.named(machines.SubnetIDs)
	}
	return slices.DeleteFunc(ofKind(c.networkSubnets(), c.topology() == spec.Public), func(s Subnet) bool {
		return s.Zone != "" && len(machines.Zones) > 0 && !slices.Contains(machines.Zones, s.Zone)
	})
}

// BalancerSubnets returns those of the API's load balancer.
func (c *Cluster) BalancerSubnets() []Subnet {
	if c.Spec.IsPrivate() {
		return onePerZone(append(c.SubnetsOf(spec.Machines{}), c.Members()...))
	}
	return onePerZone(ofKind(append(c.networkSubnets(), c.Members()...), true))
}

func onePerZone(subnets []Subnet) []Subnet {
	var chosen []Subnet
	for _, s := range subnets {
		if !slices.ContainsFunc(chosen, func(other Subnet) bool { return other == s || (s.Zone != "" && other.Zone == s.Zone) }) {
			chosen = append(chosen, s)
		}
	}
	return chosen
}

// ZonesOf returns the zones of some subnets, sorted.
func ZonesOf(subnets []Subnet) []string {
	var zones []string
	for _, s := range subnets {
		zones = append(zones, s.Zone)
	}
	return sortedSet(zones)
}

// MemberOutput names the Address, Interface, Subnet or Zone of a control-plane member.
func MemberOutput(member int, what string) string { return fmt.Sprint("Member", member, what) }

// Members returns the subnet of each control-plane member. One that has an
// address stays where it is; a new one goes to the zone that has the fewest.
func (c *Cluster) Members() []Subnet {
	allowed, deployed := c.SubnetsOf(c.Spec.ControlPlane.Machines), c.Outputs[ControlPlanePart]
	var members []Subnet
	crowd := func(s Subnet) (n int) {
		for _, member := range members {
			if member == s || (s.Zone != "" && member.Zone == s.Zone) {
				n++
			}
		}
		return n
	}
	for n := 1; n <= max(c.Spec.AllPools()[0].Size(), c.HighestMember) && len(allowed) > 0; n++ {
		subnet := slices.MinFunc(allowed, func(a, b Subnet) int { return crowd(a) - crowd(b) })
		if id := deployed[MemberOutput(n, "Subnet")]; id != "" {
			subnet = Subnet{ID: id, Zone: deployed[MemberOutput(n, "Zone")]}
			if i := slices.IndexFunc(allowed, func(s Subnet) bool { return s.ID == id }); i >= 0 {
				subnet = allowed[i]
			}
		}
		members = append(members, subnet)
	}
	return members
}
