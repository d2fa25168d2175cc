package spec

import (
	"cmp"
	"net/netip"
	"time"

	"slipway/internal/config/problem"
	"slipway/internal/node/versions"
)

// Kubernetes is the version, the address ranges, and the add-ons that every cluster has.
type Kubernetes struct {
	At                  problem.Place  `json:"-"`
	Version             Text           `json:"version,omitempty" doc:"A minor such as 1.34, or a patch such as 1.34.3. Left out: the bundle's, else the newest; then kept."`
	PodCIDR             string         `json:"podCIDR,omitempty" doc:"The IPv4 range of pods; each node takes a /24. Default: 10.244.0.0/16. It cannot change."`
	ServiceCIDR         string         `json:"serviceCIDR,omitempty" doc:"The IPv4 range of Services. Default: 10.96.0.0/12. It cannot change."`
	CNI                 string         `json:"cni,omitempty" jsonschema:"enum=default,enum=none" doc:"default, or none to bring a pod network under addons. It cannot change."`
	CertificateLifetime Duration       `json:"certificateLifetime,omitempty" doc:"How long the certificates of nodes and components last. Nodes renew them by themselves. Default: 8760h."`
	KubeProxy           map[string]any `json:"kubeProxy,omitempty" doc:"Fields of KubeProxyConfiguration; or enabled: false, where an add-on replaces it."`
	DNS                 DNS            `json:"dns,omitzero" doc:"Cluster DNS."`
}

// DefaultPodCIDR is that of a spec that names none.
const DefaultPodCIDR = "10.244.0.0/16"

// Wanted returns the version asked for, which may be none or a minor only.
func (k Kubernetes) Wanted() versions.Kubernetes {
	version, _ := versions.Parse(string(k.Version))
	return version
}

func (k *Kubernetes) check(problems *problem.List) {
	if _, err := versions.Parse(string(k.Version)); k.Version != "" && err != nil {
		problems.Errorf(k.At.Field("version"), "%v", err)
	}
	checkChoice(&k.CNI, k.At.Field("cni"), problems, "default", "none")
	if k.CertificateLifetime.Or(time.Hour) < 2*time.Minute {
		problems.Errorf(k.At.Field("certificateLifetime"), "leaves no time to renew; use 2m or more")
	}
	k.PodCIDR = cmp.Or(k.PodCIDR, DefaultPodCIDR)
	k.ServiceCIDR = cmp.Or(k.ServiceCIDR, "10.96.0.0/12")
	pods := checkRange(k.PodCIDR, 8, 24, k.At.Field("podCIDR"), problems)
	services := checkRange(k.ServiceCIDR, 12, 28, k.At.Field("serviceCIDR"), problems)
	if pods.Overlaps(services) {
		problems.Errorf(k.At.Field("podCIDR"), "%s overlaps serviceCIDR %s; choose ranges that are apart", pods, services)
	}
	k.checkKubeProxy(problems)
	k.DNS.check(k.ServiceCIDR, problems)
}

// nodeCapacity is how many nodes get a /24 out of the pod range.
func (k Kubernetes) nodeCapacity() (int, bool) {
	pods, err := netip.ParsePrefix(k.PodCIDR)
	if err != nil || pods.Bits() > 24 {
		return 0, false
	}
	return 1 << (24 - pods.Bits()), true
}

func checkRange(text string, widest, narrowest int, at problem.Place, problems *problem.List) netip.Prefix {
	prefix, err := netip.ParsePrefix(text)
	switch {
	case err != nil || !prefix.Addr().Is4():
		problems.Unreadablef(at, "%q is not an IPv4 range; write one like 10.244.0.0/16", text)
	case prefix != prefix.Masked():
		problems.Unreadablef(at, "%s does not start at its range's first address; write %s", text, prefix.Masked())
	case prefix.Bits() < widest || prefix.Bits() > narrowest:
		problems.Unreadablef(at, "%s has the wrong size; use /%d to /%d", text, widest, narrowest)
	default:
		return prefix
	}
	return netip.Prefix{}
}

// LocalSubnets is the range out of which a local cluster takes its /24 by default.
const LocalSubnets = "10.213.0.0/16"

// checkNodeAddresses keeps the nodes' own addresses out of the cluster's ranges,
// whose routes would cut the nodes off from each other.
func (s *ClusterSpec) checkNodeAddresses(problems *problem.List) {
	check := func(addresses string, at problem.Place) {
		nodes, _ := netip.ParsePrefix(addresses) // A name, or a mistake, overlaps nothing.
		for _, taken := range [][2]string{{"podCIDR", s.Kubernetes.PodCIDR}, {"serviceCIDR", s.Kubernetes.ServiceCIDR}} {
			if inside, _ := netip.ParsePrefix(taken[1]); nodes.Overlaps(inside) && (s.Provider.EKS == nil || taken[0] != "podCIDR") {
				problems.Errorf(at, "%s overlaps kubernetes.%s %s; choose ranges that are apart", addresses, taken[0], inside)
			}
		}
	}
	if local := s.Provider.Local; local != nil {
		check(cmp.Or(local.Subnet, LocalSubnets), local.At.Field("subnet"))
	}
	if cloud := s.Provider.Cloud(); cloud != nil {
		check(cloud.Network.CIDR, cloud.Network.At.Field("cidr"))
	}
	check(s.ControlPlane.Endpoint.VirtualIP+"/32", s.ControlPlane.Endpoint.At.Field("virtualIP"))
	for _, pool := range s.AllPools() {
		for i, text := range pool.Hosts {
			host, _ := ParseHost(text)
			check(host.Name+"/32", pool.At.Field("hosts").Item(i))
		}
	}
}
