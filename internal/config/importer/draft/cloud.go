package draft

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"slipway/internal/config/importer/source"
)

// NoAccount stands for an AWS account that the source does not name.
const NoAccount = "000000000000"

var idPattern = regexp.MustCompile(`^[a-z]+-[0-9a-f]{8,17}$`)

// ID returns the id of a VPC or a subnet. One that was blanked out gets a placeholder, the same wherever it stands.
func (d *Draft) ID(kind string, f *source.Field) *Node {
	if f.Text() == "" || (idPattern.MatchString(f.Text()) && strings.HasPrefix(f.Text(), kind+"-")) {
		return Text(f)
	}
	if !slices.Contains(d.blanks, f.Text()) {
		d.blanks = append(d.blanks, f.Text())
	}
	return placeholder(Of(noID(kind, slices.Index(d.blanks, f.Text())), f), "the source's is no "+kind+" id")
}

func noID(kind string, number int) string { return fmt.Sprintf("%s-%017d", kind, number) }

// Network returns the provider's network.
func (d *Draft) Network() *Node { return d.cloud.At("network") }

// VPC sets the VPC that exists, or else the range of a new one.
func (d *Draft) VPC(id, cidr *source.Field) {
	d.Network().Set("vpcID", d.ID("vpc", id))
	if id.Text() == "" && d.Network().Get("subnetIDs") == nil {
		d.Network().Set("cidr", Text(cidr))
	}
	cidr.Because(source.Moot)
}

// APIAccess sets who may reach the API. If none of a list can be carried over, the API does not fall open.
func (d *Draft) APIAccess(ranges *source.Field) {
	for _, item := range ranges.Items() {
		if prefix, err := netip.ParsePrefix(item.Text()); err == nil && prefix.Addr().Is4() {
			d.Network().Add("apiAccess", prefix.Masked().String(), item)
		}
		item.MootIf("::/0")
		item.Because("apiAccess takes IPv4 ranges only")
	}
	if ranges != nil {
		d.Network().Default("apiAccess", placeholder([]string{"192.0.2.0/24"}, "list the ranges that may reach the API"))
	}
}

var zonePattern = regexp.MustCompile(`^([a-z]{2,4}(?:-[a-z]+)+-\d+)[a-z-]`)

// IsZone reports whether text is like eu-west-1a.
func IsZone(text string) bool { return zonePattern.MatchString(text) }

// region is the provider's, else that of a zone; "" if the sources name neither.
func (d *Draft) region() string {
	if region := d.cloud.Get("region"); region != nil {
		return region.String()
	}
	for _, holder := range append([]*Node{d.Network(), d.ControlPlane()}, d.Pools()...) {
		for _, zone := range holder.Get("zones").Items() {
			if match := zonePattern.FindStringSubmatch(zone.String()); match != nil {
				return match[1]
			}
		}
	}
	return ""
}

func (d *Draft) completeCloud() {
	d.Spec.At("provider").fields[d.Provider] = d.cloud
	d.Spec.Default("state", placeholder("s3://replace-me", "name an S3 bucket of yours"))
	if d.Provider == "eks" {
		d.completeEKS()
	}
	pools := append([]*Node{d.ControlPlane()}, d.Pools()...)
	d.cloud.Default("region", Of(d.region()))
	d.cloud.Default("region", placeholder("us-east-1", "name the region"))
	d.completeNetwork(pools)
	if version := d.Spec.Get("kubernetes", "version"); d.Provider == "eks" && strings.Count(version.String(), ".") == 2 {
		version.Noted("the patch is left out, as AWS chooses it").data = version.String()[:strings.LastIndex(version.String(), ".")]
	}
}

func (d *Draft) completeNetwork(pools []*Node) {
	network := d.Network()
	if network.Get("subnetIDs") != nil {
		network.Default("vpcID", placeholder(noID("vpc", 0), "name the VPC of the subnets"))
	} else if network.Get("vpcID") != nil {
		network.Set("subnetIDs", placeholder([]string{noID("subnet", 1), noID("subnet", 2)}, "name subnets of that VPC, as Slipway makes none in it"))
	}
	if network.Get("topology").String() == "isolated" {
		address := fmt.Sprintf("%s.dkr.ecr.%s.amazonaws.com/mirror", NoAccount, d.cloud.Get("region"))
		d.Spec.At("registry").Default("url", placeholder(address, "name the registry that nodes with no way out pull from"))
	}
	for _, pool := range pools {
		if subnets := pool.Get("subnetIDs"); network.Get("vpcID") == nil && subnets != nil {
			(&spot{Node: subnets, parent: &spot{Node: pool}}).drop("they would not be in the new VPC; name theirs in network.vpcID")
		}
		for _, key := range []string{"zones", "subnetIDs"} {
			// All that the network has is the default.
			if own := pool.Get(key); own != nil && slices.Equal(sorted(own), sorted(network.Get(key))) {
				network.Get(key).from = append(network.Get(key).from, own.origins()...)
				pool.remove(own)
			}
		}
	}
}

func sorted(list *Node) []string { return slices.Sorted(slices.Values(list.texts())) }
