package spec

import (
	"net/netip"
	"strings"

	"slipway/internal/config/problem"
)

// Endpoint is how users reach the API.
type Endpoint struct {
	At        problem.Place `json:"-"`
	Name      string        `json:"name,omitempty" doc:"A DNS name for the certificate. Kubeconfigs use it on ssh, with port 7445, and on aws, where you point it at the load balancer."`
	VirtualIP string        `json:"virtualIP,omitempty" doc:"On ssh, a free address of the control-plane hosts' subnet, which one live host at a time holds."`
	Internal  bool          `json:"internal,omitempty" doc:"On aws and eks: the API has private addresses only. isolated implies it. On aws it cannot change."`
	ExtraSANs []string      `json:"extraSANs,omitempty" doc:"More names and addresses for the certificate."`
}

func (e Endpoint) check(problems *problem.List) {
	if e.Name != "" && !isHostName(e.Name) {
		problems.Errorf(e.At.Field("name"), "%q is not a host name", e.Name)
	}
	if address, err := netip.ParseAddr(e.VirtualIP); e.VirtualIP != "" && (err != nil || !address.Is4()) {
		problems.Errorf(e.At.Field("virtualIP"), "%q is not an IPv4 address", e.VirtualIP)
	}
	for i, name := range e.ExtraSANs {
		if _, err := netip.ParseAddr(name); err != nil && !isHostName(strings.TrimPrefix(name, "*.")) {
			problems.Errorf(e.At.Field("extraSANs").Item(i), "%q is neither a host name nor an address", name)
		}
	}
}

// IsPrivate reports whether the API has private addresses only.
func (s *ClusterSpec) IsPrivate() bool {
	return s.ControlPlane.Endpoint.Internal || s.Provider.Cloud().Network.Topology == Isolated
}
