// Package serving decides which kubelets' requests for a serving certificate may be signed.
package serving

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	certificates "k8s.io/api/certificates/v1"
	core "k8s.io/api/core/v1"

	"slipway/internal/node/kubeobj"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
)

const nodesGroup = "system:nodes"

// Policy is what a control-plane node knows of its cluster. A node writes its
// own status, and the cluster's CA signs what is approved, so a request must be
// kept from every name under which a client would take it for someone else.
type Policy struct {
	// Self is the node that judges.
	Self     protocol.Identity
	Revision *revision.Revision
	// ControlPlane lists the addresses of the control-plane nodes.
	ControlPlane []string
	Nodes        map[string]*core.Node
}

// IsPending reports whether a request is for a kubelet's serving certificate, and undecided.
func IsPending(csr *certificates.CertificateSigningRequest) bool {
	return csr.Spec.SignerName == certificates.KubeletServingSignerName && len(csr.Status.Conditions) == 0
}

// Check says why a request may not be signed, or not yet.
func (p Policy) Check(csr *certificates.CertificateSigningRequest) error {
	name, isNode := strings.CutPrefix(csr.Spec.Username, kubeobj.NodeUserPrefix)
	if !isNode || !slices.Contains(csr.Spec.Groups, nodesGroup) {
		return fmt.Errorf("%q is not a node", csr.Spec.Username)
	}
	request, err := parse(csr.Spec)
	if err != nil {
		return err
	}
	node := p.Nodes[name]
	if node == nil {
		return fmt.Errorf("there is no Node %s", name)
	}
	for _, host := range request.DNSNames {
		if host != name {
			return fmt.Errorf("%q is not the node's name", host)
		}
		if host == "localhost" || (p.isAPIName(host) && !p.isControlPlane(node)) {
			return fmt.Errorf("%s is a name of the API", host)
		}
	}
	for _, ip := range request.IPAddresses {
		address, _ := netip.AddrFromSlice(ip) // The parser takes only 4 or 16 bytes.
		if err := p.checkAddress(node, address.Unmap()); err != nil {
			return err
		}
	}
	return nil
}

// parse returns a request that has the form of a kubelet's.
func parse(spec certificates.CertificateSigningRequestSpec) (*x509.CertificateRequest, error) {
	usages := slices.Compact(slices.Sorted(slices.Values(spec.Usages)))
	usages = slices.DeleteFunc(usages, func(u certificates.KeyUsage) bool { return u == certificates.UsageKeyEncipherment }) // RSA keys add it.
	if !slices.Equal(usages, []certificates.KeyUsage{certificates.UsageDigitalSignature, certificates.UsageServerAuth}) {
		return nil, fmt.Errorf("the usages %q are not those of a server", spec.Usages)
	}
	block, _ := pem.Decode(spec.Request)
	if block == nil || block.Type != "CERTIFICATE REQUEST" {
		return nil, errors.New("it holds no certificate request")
	}
	request, err := x509.ParseCertificateRequest(block.Bytes)
	if err == nil {
		err = request.CheckSignature()
	}
	switch {
	case err != nil:
		return nil, err
	case request.Subject.CommonName != spec.Username || !slices.Equal(request.Subject.Organization, []string{nodesGroup}):
		return nil, fmt.Errorf("the subject %q is not the node that asks", request.Subject)
	case len(request.EmailAddresses)+len(request.URIs) > 0:
		return nil, errors.New("it names an email address or a URI")
	case len(request.DNSNames)+len(request.IPAddresses) == 0:
		return nil, errors.New("it names no host")
	}
	return request, nil
}

func (p Policy) checkAddress(node *core.Node, address netip.Addr) error {
	switch network := p.Revision.Network; {
	case !hasAddress(node, address):
		return fmt.Errorf("%s is not an address of the Node", address)
	case !address.IsGlobalUnicast():
		return fmt.Errorf("%s is a loopback, link-local or other special address", address)
	case inRange(address, network.ServiceCIDR), inRange(address, network.PodCIDR):
		return fmt.Errorf("%s is in the range of Services or pods", address)
	case isAmong(address, p.Revision.FloatingAddress):
		return fmt.Errorf("%s is an address of the API", address)
	case node.Name == p.Self.Name && isAmong(address, p.Self.Address):
		return nil // Known at first hand, whatever other Nodes claim.
	case p.isControlPlane(node) && isAmong(address, p.ControlPlane...):
		// On ssh a member's own address may be one of the API's names.
	case isAmong(address, p.apiNames()...):
		return fmt.Errorf("%s is an address of the API", address)
	}
	for _, other := range p.Nodes {
		if other.Name != node.Name && hasAddress(other, address) {
			return fmt.Errorf("%s is also an address of the Node %s", address, other.Name)
		}
	}
	return nil
}

// isControlPlane trusts the role's label, which a node cannot give itself. A
// new member has none yet, and approves its own request.
func (p Policy) isControlPlane(node *core.Node) bool {
	_, hasRole := node.Labels[protocol.ControlPlaneRole]
	return hasRole || node.Name == p.Self.Name
}

func (p Policy) apiNames() []string {
	return slices.Concat(p.Revision.Certificates.Names, p.Self.Names, p.ControlPlane, []string{p.Self.Address})
}

func (p Policy) isAPIName(host string) bool {
	_, domain, _ := strings.Cut(host, ".")
	return slices.ContainsFunc(p.apiNames(), func(name string) bool {
		return strings.EqualFold(name, host) || strings.EqualFold(name, "*."+domain)
	})
}

func hasAddress(node *core.Node, address netip.Addr) bool {
	return slices.ContainsFunc(node.Status.Addresses, func(a core.NodeAddress) bool { return isAmong(address, a.Address) })
}

func isAmong(address netip.Addr, texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool {
		parsed, err := netip.ParseAddr(text)
		return err == nil && parsed.Unmap() == address
	})
}

func inRange(address netip.Addr, cidr string) bool {
	prefix, err := netip.ParsePrefix(cidr)
	return err == nil && prefix.Contains(address)
}
