package spec

import (
	"cmp"
	"net/netip"
	"regexp"
	"strings"

	"slipway/internal/config/problem"
	"slipway/internal/node/versions"
)

// AWS is an account's region, and the network in it.
type AWS struct {
	At                  problem.Place   `json:"-"`
	Region              string          `json:"region" doc:"The region. It cannot change."`
	Tags                map[string]Text `json:"tags,omitempty" doc:"Tags for the stacks, and all that they make."`
	Network             Network         `json:"network,omitzero" doc:"The VPC."`
	Bastion             *Bastion        `json:"bastion,omitempty" doc:"An SSH host of yours through which the CLI reaches the VPC."`
	SSHAccess           string          `json:"sshAccess,omitempty" jsonschema:"enum=instanceConnect,enum=direct" doc:"How the CLI reaches nodes. instanceConnect (default for a new cluster with no bastion): through an EC2 Instance Connect Endpoint. direct: over the network."`
	PermissionsBoundary string          `json:"permissionsBoundary,omitempty" doc:"The ARN of a policy that bounds every role that Slipway makes."`
}

// The ways in which the CLI reaches nodes.
const (
	InstanceConnect = "instanceConnect"
	DirectSSH       = "direct"
)

// UsesInstanceConnect reports whether the CLI reaches a cloud's nodes through such an endpoint.
func (s *ClusterSpec) UsesInstanceConnect() bool {
	cloud := s.Provider.Cloud()
	return cloud.SSHAccess == InstanceConnect || (cloud.SSHAccess == "" && cloud.Bastion == nil && s.HasProductionDefaults())
}

// HasProductionDefaults reports whether the cluster was created with versions.ProductionAWS.
func (s *ClusterSpec) HasProductionDefaults() bool { return s.Defaults >= versions.ProductionAWS }

// Bastion is a host that leads into a VPC.
type Bastion struct {
	At             problem.Place `json:"-"`
	Host           string        `json:"host" doc:"USER@HOST[:PORT]."`
	IdentityFile   string        `json:"identityFile,omitempty" doc:"A private key. Default: ssh-agent's keys, then those in ~/.ssh."`
	KnownHostsFile string        `json:"knownHostsFile,omitempty" doc:"The host's key must be in it. Default: ~/.ssh/known_hosts."`
}

// The topologies of a network.
const (
	NAT      = "nat"
	Public   = "public"
	Isolated = "isolated"
)

// Network is a new VPC, or one that exists.
type Network struct {
	At            problem.Place `json:"-"`
	Topology      string        `json:"topology,omitempty" jsonschema:"enum=nat,enum=public,enum=isolated" doc:"nat (default): private nodes behind NAT gateways. public: nodes have public addresses. isolated: VPC endpoints and no way out. It cannot change."`
	CIDR          string        `json:"cidr,omitempty" doc:"The range of a new VPC, /16 to /22. Default: 10.40.0.0/16. It cannot change."`
	VPCID         string        `json:"vpcID,omitempty" doc:"A VPC that exists, in place of cidr. It cannot change."`
	SubnetIDs     []string      `json:"subnetIDs,omitempty" doc:"With vpcID, the subnets to use; public ones too, if the API or Services are to be public."`
	Zones         []string      `json:"zones,omitempty" doc:"The zones, at most six. Default: those of subnetIDs, else the region's first three. They cannot change."`
	SkipEndpoints bool          `json:"skipEndpoints,omitempty" doc:"Under isolated, make no VPC endpoints, since the network has its own way to AWS."`
	SharedNAT     bool          `json:"sharedNAT,omitempty" doc:"Under nat, in a new VPC: one NAT gateway for all zones. It costs less, and fails with its zone."`
	APIAccess     []string      `json:"apiAccess,omitempty" doc:"The ranges that may reach the API, and with sshAccess direct SSH. Default: anywhere for a public endpoint, else all private ranges."`
}

var tagPattern = regexp.MustCompile(`^[\pL\pN\pZ_.:/=+@-]*$`)

func (a *AWS) check(problems *problem.List) {
	if required(a.Region, a.At.Field("region"), problems) {
		checkRegion(a.Region, a.At.Field("region"), problems)
	}
	checkTags(a.Tags, a.At.Field("tags"), problems)
	if a.PermissionsBoundary != "" {
		checkARN(a.PermissionsBoundary, "policy", a.At.Field("permissionsBoundary"), problems)
	}
	if a.SSHAccess != "" {
		checkChoice(&a.SSHAccess, a.At.Field("sshAccess"), problems, InstanceConnect, DirectSSH)
	}
	if a.SSHAccess == InstanceConnect && a.Bastion != nil {
		problems.Errorf(a.At.Field("sshAccess"), "leaves no use for the bastion; keep one of the two")
	}
	a.Network.check(a.Region, problems)
	if a.Bastion != nil {
		if login, err := ParseHost(a.Bastion.Host); err != nil || login.User == "" {
			problems.Errorf(a.Bastion.At.Field("host"), "must name a user and a host, like admin@bastion.example.com")
		}
	}
}

func checkTags(tags map[string]Text, at problem.Place, problems *problem.List) {
	const mostTags = 25 // Of AWS's 50, the rest are for Slipway and the autoscaler.
	if len(tags) > mostTags {
		problems.Errorf(at, "are %d; keep at most %d", len(tags), mostTags)
	}
	for key, value := range tags {
		switch at := at.Field(key); {
		case key == "" || value == "" || len(key) > 128 || len(value) > 255 || !tagPattern.MatchString(key+string(value)):
			problems.Errorf(at, "is not a valid tag; use 1 to 128 characters for a key and 1 to 255 for a value, of letters, digits, spaces and _ . : / = + - @")
		case key == "Name" || hasAnyPrefix(strings.ToLower(key), "aws:", "slipway/", "kubernetes.io/cluster/", "k8s.io/cluster-autoscaler/", "karpenter.",
			"eks:"):
			problems.Errorf(at, "is set by AWS or by Slipway; use another key")
		}
	}
}

func (n *Network) check(region string, problems *problem.List) {
	dropEmpty(&n.Zones, &n.SubnetIDs)
	checkChoice(&n.Topology, n.At.Field("topology"), problems, NAT, Public, Isolated)
	switch {
	case n.VPCID == "" && n.SubnetIDs != nil:
		problems.Errorf(n.At.Field("subnetIDs"), "need the vpcID that they belong to")
	case n.VPCID == "":
		n.CIDR = cmp.Or(n.CIDR, "10.40.0.0/16")
		checkRange(n.CIDR, 16, 22, n.At.Field("cidr"), problems)
	case n.CIDR != "":
		problems.Errorf(n.At, "has cidr and vpcID; keep one")
	case len(n.SubnetIDs) == 0:
		problems.Errorf(n.At.Field("vpcID"), "needs subnetIDs")
	default:
		checkID(n.VPCID, "vpc", n.At.Field("vpcID"), problems)
	}
	checkIDs(n.SubnetIDs, "subnet", n.At.Field("subnetIDs"), problems)
	checkZones(n.Zones, region, n.At.Field("zones"), problems)
	if n.SharedNAT && (n.Topology != NAT || n.VPCID != "") {
		problems.Errorf(n.At.Field("sharedNAT"), "has no effect unless Slipway makes the VPC, and its topology is nat")
	}
	if n.SkipEndpoints && n.Topology != Isolated {
		problems.Errorf(n.At.Field("skipEndpoints"), "has no effect unless topology is isolated")
	}
	for i, text := range n.APIAccess {
		if checkRange(text, 0, 32, n.At.Field("apiAccess").Item(i), problems) == netip.MustParsePrefix("0.0.0.0/0") && n.Topology == Isolated {
			problems.Warnf(n.At.Field("apiAccess").Item(i), "does not make an isolated cluster's API public")
		}
	}
}

var regionPattern = regexp.MustCompile(`^[a-z]{2,4}(-[a-z]+)+-\d+$`)

func checkRegion(region string, at problem.Place, problems *problem.List) {
	if !regionPattern.MatchString(region) {
		problems.Unreadablef(at, "%q is not a region; write one like eu-west-1", region)
	}
}

var idPattern = regexp.MustCompile(`^([a-z]+)-[0-9a-f]{8,17}$`)

func checkID(id, kind string, at problem.Place, problems *problem.List) {
	if match := idPattern.FindStringSubmatch(id); match == nil || match[1] != kind {
		problems.Errorf(at, "%q is not an id like %s-0123456789abcdef0", id, kind)
	}
}

func checkIDs(ids []string, kind string, at problem.Place, problems *problem.List) {
	seen := newUnique("id", problems)
	for i, id := range ids {
		checkID(id, kind, at.Item(i), problems)
		seen.add(id, at.Item(i))
	}
}

var zoneSuffix = regexp.MustCompile(`^([a-z]|-[a-z0-9-]+)$`)

func checkZones(zones []string, region string, at problem.Place, problems *problem.List) {
	const mostZones = 6
	if len(zones) > mostZones {
		problems.Errorf(at, "are %d; keep at most %d", len(zones), mostZones)
	}
	seen := newUnique("zone", problems)
	for i, zone := range zones {
		if suffix, inRegion := strings.CutPrefix(zone, region); regionPattern.MatchString(region) && (!inRegion || !zoneSuffix.MatchString(suffix)) {
			problems.Errorf(at.Item(i), "%q is not a zone of %s; write one like %[2]sa", zone, region)
		}
		seen.add(zone, at.Item(i))
	}
}
