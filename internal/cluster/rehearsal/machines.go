package rehearsal

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"runtime"
	"slices"
	"strings"

	"slipway/internal/cluster/plan"
	"slipway/internal/config/spec"
)

// fitMachines leaves one local container for each pool.
func (s *standIn) fitMachines() {
	c := &s.Cluster.Spec
	s.noteProvider(c)
	for _, pool := range c.AllPools() {
		s.notePool(pool, c)
	}
	if c.Autoscales() {
		s.notes.skipf(c.Autoscaler.At, "the autoscaler needs AWS")
	}
	if endpoint := &c.ControlPlane.Endpoint; endpoint.Name+endpoint.VirtualIP != "" || endpoint.Internal {
		s.notes.replacef(endpoint.At, "the API is on this machine's loopback")
		endpoint.VirtualIP, endpoint.Internal = "", false
	}
	if c.State != "" {
		s.notes.replacef(c.At.Field("state"), "the stand-in has a state of its own, on this machine")
	}
	if keys := c.Security.StateKeys; keys != nil {
		s.notes.skipf(keys.At, "the stand-in has keys of its own, which go with it")
		c.Security.StateKeys = nil
	}
	c.State, c.DeletionProtection, c.Autoscaler = "", false, spec.Autoscaler{}
	c.Provider = spec.Provider{At: c.Provider.At, Local: &spec.Local{At: c.Provider.At, Isolated: true, Subnet: subnetBeside(c.Kubernetes)}}
	c.ControlPlane.Count, c.ControlPlane.Hosts, c.ControlPlane.Machines = nil, nil, spec.Machines{}
	c.ControlPlane.Logs = nil
	for i, pool := range c.Pools {
		pool.Rollout.MaxSurge = ""
		c.Pools[i] = spec.Pool{At: pool.At, Name: pool.Name, Labels: pool.Labels, Taints: pool.Taints, Rollout: pool.Rollout, Node: pool.Node}
	}
}

func (s *standIn) noteProvider(c *spec.ClusterSpec) {
	at := c.Provider.At.Field(c.Provider.Name())
	switch local := c.Provider.Local; {
	case c.Provider.SSH != nil:
		s.notes.replacef(at, "Debian containers with no route out stand in for the hosts, and have none of their software")
	case c.Provider.Cloud() != nil:
		s.notes.replacef(at, "Debian containers with no route out stand in for the instances")
		s.notes.skipf(at, "the VPC, roles, load balancers, instance metadata and all else that AWS provides")
	default:
		if !local.Isolated {
			s.notes.replacef(at, "the nodes have no route out")
		}
		if local.Subnet != "" {
			s.notes.replacef(at.Field("subnet"), "another range, as the real cluster may hold this one")
		}
		if local.Ports != nil {
			s.notes.skipf(at.Field("ports"), "are not published, as the real cluster may hold them")
		}
	}
	if c.Provider.EKS != nil {
		s.notes.replacef(at, "a plain control plane and pod network stand in for those of EKS")
	}
}

func (s *standIn) notePool(pool spec.Pool, c *spec.ClusterSpec) {
	switch {
	case pool.HasKarpenter():
		s.notes.replacef(pool.At.Field("karpenter"), "1 node stands in for those that Karpenter would make")
	case pool.Size() != pool.Most():
		s.notes.replacef(pool.At, "1 node stands in for %d to %d", pool.Size(), pool.Most())
	case pool.Size() != 1:
		s.notes.replacef(pool.At, "1 node stands in for %s", plan.Count(pool.Size(), "node"))
	}
	if c.Provider.Cloud() == nil {
		return
	}
	if system := c.ImageOf(pool); system != "debian" {
		s.notes.replacef(pool.At.Field("image"), "Debian stands in for %s", system)
	}
	if pool.Arch() != runtime.GOARCH {
		s.notes.replacef(pool.At.Field("instanceTypes"), "%s stands in for %s", runtime.GOARCH, pool.Arch())
	}
	if names := slices.DeleteFunc(pool.Given(), func(name string) bool { return name == "image" }); len(names) > 0 {
		s.notes.skipf(pool.At, "only AWS knows %s", strings.Join(names, ", "))
	}
}

// subnetBeside returns a range for the nodes if the cluster's own ranges cover
// the one from which the local provider would choose.
func subnetBeside(kubernetes spec.Kubernetes) string {
	taken := []netip.Prefix{netip.MustParsePrefix(kubernetes.PodCIDR), netip.MustParsePrefix(kubernetes.ServiceCIDR)}
	isFree := func(prefix string) bool { return !slices.ContainsFunc(taken, netip.MustParsePrefix(prefix).Overlaps) }
	if isFree(spec.LocalSubnets) {
		return ""
	}
	// Two ranges, of which one is in 10/8, cannot cover both of these.
	start := "172.29"
	if !isFree(start + ".0.0/16") {
		start = "192.168"
	}
	return fmt.Sprintf("%s.%d.0/24", start, 128+rand.IntN(128))
}
