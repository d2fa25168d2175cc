package spec

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/invopop/jsonschema"

	"slipway/internal/config/document"
	"slipway/internal/config/problem"
	"slipway/internal/node/paths"
	"slipway/internal/node/versions"
)

// Platform is what workloads expect of a cluster. A part that is off is nil once the spec is loaded.
type Platform struct {
	At            problem.Place `json:"-"`
	Storage       *Storage      `json:"storage,omitempty" doc:"true, or settings: a StorageClass, of EBS volumes on aws and eks, and elsewhere of the nodes' disks."`
	Metrics       *Program      `json:"metrics,omitempty" doc:"true, or settings: metrics-server, for kubectl top and the HorizontalPodAutoscaler."`
	NetworkPolicy *Program      `json:"networkPolicy,omitempty" doc:"true, or settings: NetworkPolicies are enforced, by kube-router's firewall, or on eks by the VPC CNI. false lets the API accept them with no effect. Default: on if an add-on has one; else the API refuses them."`
	LoadBalancer  *LoadBalancer `json:"loadBalancer,omitempty" doc:"true, or settings: MetalLB, which gives Services of that type an address. On aws and eks, AWS always does."`
	Karpenter     *Karpenter    `json:"karpenter,omitempty" doc:"On aws and eks, true or settings: Karpenter's controller, with its role and interruption queue."`
	// IgnoresPolicies is set if NetworkPolicy was turned off, rather than left out.
	IgnoresPolicies bool `json:"-"`
}

// Switch makes a mapping of settings one that may be written as true or false.
type Switch struct {
	Enabled *bool `json:"enabled,omitempty" doc:"false turns it off, whatever else is set. Default: true."`
}

// ParseScalar reads true or false.
func (s *Switch) ParseScalar(text string, _ bool) error {
	enabled, ok := document.ParseBool(text)
	if !ok {
		return errors.New("must be true, false or a mapping of settings")
	}
	s.Enabled = &enabled
	return nil
}

// JSONSchemaExtend lets editors take both forms.
func (Switch) JSONSchemaExtend(schema *jsonschema.Schema) {
	schema.Type, schema.AnyOf = "", []*jsonschema.Schema{{Type: "boolean"}, {Type: "object"}}
}

func (s Switch) isOff() bool { return s.Enabled != nil && !*s.Enabled }

// Program is the settings of a part that is one program.
type Program struct {
	At problem.Place `json:"-"`
	Switch
	Args map[string]Values `json:"args,omitempty" doc:"Flags, without dashes. A list repeats a flag."`
}

// Storage is the settings of the default StorageClass.
type Storage struct {
	At problem.Place `json:"-"`
	Switch
	Path    string `json:"path,omitempty" doc:"On local and ssh, the directory on each node for new volumes. Default: /var/lib/slipway-volumes."`
	KMSKey  string `json:"kmsKey,omitempty" doc:"On aws and eks, the ARN of the key of new volumes. Default: the account's key for EBS."`
	Default *bool  `json:"default,omitempty" doc:"Whether a claim that names no class gets this one. Default: true."`
}

// IsDefault reports whether a claim that names no class gets this one.
func (s *Storage) IsDefault() bool { return s.Default == nil || *s.Default }

// LoadBalancer is the settings of Services of that type.
type LoadBalancer struct {
	At problem.Place `json:"-"`
	Switch
	Addresses Values `json:"addresses,omitempty" doc:"Free addresses of the nodes' subnet, each as 10.0.0.240/28, 10.0.0.240-10.0.0.250 or 10.0.0.240. Required on ssh. Default on local: 224 to 254 of the subnet."`
}

func (s *ClusterSpec) checkPlatform(problems *problem.List) {
	p := &s.Platform
	p.IgnoresPolicies = p.NetworkPolicy != nil && p.NetworkPolicy.isOff()
	dropIfOff(&p.Storage)
	dropIfOff(&p.Metrics)
	dropIfOff(&p.NetworkPolicy)
	dropIfOff(&p.LoadBalancer)
	dropIfOff(&p.Karpenter)
	for _, program := range []*Program{p.Metrics, p.NetworkPolicy} {
		if program == nil {
			continue
		}
		checkArgs(program.Args, program.At.Field("args"), problems)
		if program.Args != nil && s.Provider.EKS != nil {
			problems.Errorf(program.At.Field("args"), "are not for an add-on that EKS manages; name that under addons, with eks.values")
		}
	}
	if s.Provider.Cloud() != nil {
		s.checkCloudPlatform(problems)
		return
	}
	if p.Storage != nil {
		p.Storage.check(p.At.Field("storage"), problems)
	}
	if p.LoadBalancer != nil {
		s.checkLoadBalancer(problems)
	}
}

func (s *ClusterSpec) checkCloudPlatform(problems *problem.List) {
	p := &s.Platform
	if storage := p.Storage; storage != nil {
		checkKMSKey(storage.KMSKey, s.Provider.Cloud().Region, p.At.Field("storage").Field("kmsKey"), problems)
		if storage.Path != "" {
			problems.Errorf(p.At.Field("storage").Field("path"), "is for the local and ssh providers; on %s, volumes are of EBS", s.Provider.Name())
		}
	}
	if p.LoadBalancer != nil && p.LoadBalancer.Addresses != nil {
		problems.Errorf(p.At.Field("loadBalancer").Field("addresses"), "are for the local and ssh providers; on %s, AWS chooses them", s.Provider.Name())
	}
	if p.Karpenter != nil {
		s.checkKarpenter(problems)
	}
}

func dropIfOff[T interface{ isOff() bool }](part **T) {
	if *part != nil && (**part).isOff() {
		*part = nil
	}
}

func (s *Storage) check(at problem.Place, problems *problem.List) {
	if s.KMSKey != "" {
		problems.Errorf(at.Field("kmsKey"), "is for the aws and eks providers")
	}
	s.Path = cmp.Or(s.Path, paths.VolumeDir)
	checkNodePath(&s.Path, at.Field("path"), problems)
	for _, dir := range []string{paths.DataDir, paths.StoreDir, paths.EtcdDir, "/var/lib/kubelet", "/var/lib/containerd", "/run", "/tmp"} {
		if paths.Within(s.Path, dir) {
			problems.Errorf(at.Field("path"), "lies in %s, which is not kept; choose another directory", dir)
		}
	}
}

// AddressRange is the addresses from First to Last.
type AddressRange struct{ First, Last netip.Addr }

func (r AddressRange) String() string { return r.First.String() + "-" + r.Last.String() }

func (r AddressRange) overlaps(other AddressRange) bool {
	return other.First.IsValid() && !r.Last.Less(other.First) && !other.Last.Less(r.First)
}

// ParseAddressRange reads an IPv4 address, a CIDR range, or FIRST-LAST.
func ParseAddressRange(text string) (AddressRange, error) {
	if prefix, err := netip.ParsePrefix(text); err == nil && prefix.Addr().Is4() {
		if prefix != prefix.Masked() {
			return AddressRange{}, fmt.Errorf("%s does not start at its range's first address; write %s", text, prefix.Masked())
		}
		last := prefix.Addr().As4()
		for bit := prefix.Bits(); bit < 32; bit++ {
			last[bit/8] |= 0x80 >> (bit % 8)
		}
		return AddressRange{prefix.Addr(), netip.AddrFrom4(last)}, nil
	}
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		to = from
	}
	first, _ := netip.ParseAddr(strings.TrimSpace(from))
	last, _ := netip.ParseAddr(strings.TrimSpace(to))
	if !first.Is4() || !last.Is4() || last.Less(first) {
		return AddressRange{}, fmt.Errorf("%q is not a range of IPv4 addresses; write one like 10.0.0.240/28 or 10.0.0.240-10.0.0.250", text)
	}
	return AddressRange{first, last}, nil
}

// namedRange is addresses that have a use.
type namedRange struct {
	name string
	AddressRange
}

// checkLoadBalancer keeps the speakers from answering for an address that something else has.
func (s *ClusterSpec) checkLoadBalancer(problems *problem.List) {
	at, addresses := s.Platform.At.Field("loadBalancer").Field("addresses"), s.Platform.LoadBalancer.Addresses
	if s.Provider.SSH != nil && len(addresses) == 0 {
		problems.Errorf(at, "is required on ssh; name free addresses of the hosts' subnet, as in loadBalancer: {addresses: [10.0.0.240/28]}")
	}
	taken := s.addressesInUse()
	for i, text := range addresses {
		parsed, err := ParseAddressRange(text)
		if err != nil {
			problems.Errorf(at.Item(i), "%v", err)
			continue
		}
		if other := slices.IndexFunc(taken, func(r namedRange) bool { return parsed.overlaps(r.AddressRange) }); other >= 0 {
			problems.Errorf(at.Item(i), "%s overlaps %s; choose addresses that nothing else has", text, taken[other].name)
		}
		taken = append(taken, namedRange{text, parsed})
	}
}

func (s *ClusterSpec) addressesInUse() (taken []namedRange) {
	take := func(what, text string) {
		parsed, _ := ParseAddressRange(text) // A name, or a mistake, overlaps nothing.
		taken = append(taken, namedRange{what + " " + text, parsed})
	}
	take("kubernetes.podCIDR", s.Kubernetes.PodCIDR)
	take("kubernetes.serviceCIDR", s.Kubernetes.ServiceCIDR)
	take("the virtualIP", s.ControlPlane.Endpoint.VirtualIP)
	for _, pool := range s.AllPools() {
		for _, text := range pool.Hosts {
			host, _ := ParseHost(text)
			take("the host", host.Name)
		}
	}
	if local := s.Provider.Local; local != nil {
		stem := strings.TrimSuffix(local.Subnet, "0/24")
		take("the nodes' addresses", stem+"0-"+stem+"223")
	}
	return taken
}

// LocalServiceAddresses returns the part of a local cluster's /24 that no node gets.
func LocalServiceAddresses(subnet string) string {
	stem := strings.TrimSuffix(subnet, "0/24")
	return stem + "224-" + stem + "254"
}

// MayEnforcePolicies reports whether NetworkPolicies may have an effect. Of a pod network from an add-on that is not known.
func (s *ClusterSpec) MayEnforcePolicies() bool {
	return s.Platform.NetworkPolicy != nil || s.Kubernetes.CNI == "none"
}

// RefusesPolicies reports whether the API is to refuse NetworkPolicies, as nothing would enforce them.
// On eks an add-on of EKS's may do that unseen.
func (s *ClusterSpec) RefusesPolicies() bool {
	return s.Defaults >= versions.BindingPolicies && s.Provider.EKS == nil && !s.MayEnforcePolicies() && !s.Platform.IgnoresPolicies
}
