package serving_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/url"
	"testing"

	certificates "k8s.io/api/certificates/v1"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/agent/serving"
	"slipway/internal/config/problem/problemtest"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
)

type (
	csr      = certificates.CertificateSigningRequest
	template = x509.CertificateRequest
)

func node(name, address string) *core.Node {
	return &core.Node{ObjectMeta: meta.ObjectMeta{Name: name},
		Status: core.NodeStatus{Addresses: []core.NodeAddress{{Type: core.NodeInternalIP, Address: address}, {Type: core.NodeHostName, Address: name}}}}
}

// policy is that of cp-1, which has no role label yet. The member at 10.0.0.3 has no Node yet.
func policy() serving.Policy {
	second := node("cp-2", "10.0.0.2")
	second.Labels = map[string]string{protocol.ControlPlaneRole: ""}
	return serving.Policy{
		Self:         protocol.Identity{Name: "cp-1", Address: "10.0.0.1", Names: []string{"balancer.example", "10.0.0.101"}},
		ControlPlane: []string{"10.0.0.1", "10.0.0.2", "10.0.0.3"},
		Revision: &revision.Revision{FloatingAddress: "10.0.0.100", Network: revision.Network{PodCIDR: "10.244.0.0/16", ServiceCIDR: "10.96.0.0/12"},
			Certificates: revision.Certificates{Names: []string{"kubernetes", "*.api.example", "10.0.0.1", "10.0.0.2", "10.0.0.102"}}},
		Nodes: map[string]*core.Node{"cp-1": node("cp-1", "10.0.0.1"), "cp-2": second, "w-1": node("w-1", "10.0.0.11"), "w-2": node("w-2", "10.0.0.12")},
	}
}

// request is a kubelet's, but for what edit does.
func request(t *testing.T, name, address string, edit func(*csr, *template)) *csr {
	t.Helper()
	user := "system:node:" + name
	result := &csr{Spec: certificates.CertificateSigningRequestSpec{SignerName: certificates.KubeletServingSignerName, Username: user,
		Groups: []string{"system:nodes", "system:authenticated"}, Usages: []certificates.KeyUsage{"digital signature", "server auth"}}}
	wanted := &template{Subject: pkix.Name{CommonName: user, Organization: []string{"system:nodes"}},
		DNSNames: []string{name}, IPAddresses: []net.IP{net.ParseIP(address)}}
	if edit != nil {
		edit(result, wanted)
	}
	der, err := x509.CreateCertificateRequest(rand.Reader, wanted, ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	if err != nil {
		t.Fatal(err)
	}
	if result.Spec.Request == nil {
		result.Spec.Request = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der})
	}
	return result
}

func TestOnlyAKubeletsOwnRequestPasses(t *testing.T) {
	for _, c := range []struct {
		edit func(*csr, *template)
		want string
	}{
		{nil, ""},
		{func(c *csr, _ *template) { c.Spec.Usages = append(c.Spec.Usages, "key encipherment") }, ""},
		{func(c *csr, _ *template) { c.Spec.Username = "alice" }, `"alice" is not a node`},
		{func(c *csr, _ *template) { c.Spec.Groups = nil }, `"system:node:w-1" is not a node`},
		{func(c *csr, _ *template) { c.Spec.Usages = append(c.Spec.Usages, "client auth") },
			`the usages ["digital signature" "server auth" "client auth"] are not those of a server`},
		{func(c *csr, _ *template) { c.Spec.Request = []byte("x") }, "it holds no certificate request"},
		{func(_ *csr, r *template) { r.Subject.CommonName = "system:node:w-2" },
			`the subject "CN=system:node:w-2,O=system:nodes" is not the node that asks`},
		{func(_ *csr, r *template) { r.Subject.Organization = []string{"other"} },
			`the subject "CN=system:node:w-1,O=other" is not the node that asks`},
		{func(_ *csr, r *template) { r.EmailAddresses = []string{"a@example.com"} }, "it names an email address or a URI"},
		{func(_ *csr, r *template) { r.URIs = []*url.URL{{Scheme: "spiffe", Host: "a"}} }, "it names an email address or a URI"},
		{func(_ *csr, r *template) { r.DNSNames, r.IPAddresses = nil, nil }, "it names no host"},
		{func(_ *csr, r *template) { r.DNSNames = append(r.DNSNames, "w-2") }, `"w-2" is not the node's name`},
		{func(_ *csr, r *template) { r.IPAddresses = append(r.IPAddresses, net.ParseIP("10.0.0.50")) }, "10.0.0.50 is not an address of the Node"},
	} {
		problemtest.ExpectError(t, policy().Check(request(t, "w-1", "10.0.0.11", c.edit)), c.want)
	}
}

func TestANodesStatusIsNotEnough(t *testing.T) {
	for _, c := range []struct{ name, address, want string }{
		{"cp-1", "10.0.0.1", ""},
		{"cp-2", "10.0.0.2", ""},
		{"i-0abc", "10.0.0.13", ""},
		{"w-1", "127.0.0.1", "127.0.0.1 is a loopback, link-local or other special address"},
		{"w-1", "fe80::1", "fe80::1 is a loopback, link-local or other special address"},
		{"w-1", "10.96.0.1", "10.96.0.1 is in the range of Services or pods"},
		{"w-1", "10.244.1.5", "10.244.1.5 is in the range of Services or pods"},
		{"cp-1", "10.0.0.100", "10.0.0.100 is an address of the API"},
		{"w-1", "10.0.0.101", "10.0.0.101 is an address of the API"},
		{"w-1", "10.0.0.102", "10.0.0.102 is an address of the API"},
		{"w-1", "10.0.0.3", "10.0.0.3 is an address of the API"},
		{"w-1", "::ffff:10.0.0.1", "10.0.0.1 is an address of the API"},
		{"w-1", "10.0.0.12", "10.0.0.12 is also an address of the Node w-2"},
		{"cp-2", "10.0.0.1", "10.0.0.1 is also an address of the Node cp-1"},
		{"kubernetes", "10.0.0.13", "kubernetes is a name of the API"},
		{"localhost", "10.0.0.13", "localhost is a name of the API"},
		{"a.api.example", "10.0.0.13", "a.api.example is a name of the API"},
	} {
		p := policy()
		claimant := node(c.name, c.address)
		if known := p.Nodes[c.name]; known != nil {
			claimant.Labels = known.Labels
		}
		p.Nodes[c.name] = claimant
		problemtest.ExpectError(t, p.Check(request(t, c.name, c.address, nil)), c.want)
	}
}

func TestARequestPassesOnceItsNodeIsThere(t *testing.T) {
	p, early := policy(), request(t, "w-3", "10.0.0.13", nil)
	problemtest.ExpectError(t, p.Check(early), "there is no Node w-3")
	p.Nodes["w-3"] = node("w-3", "10.0.0.13")
	problemtest.ExpectError(t, p.Check(early), "")
}

func TestDecidedAndForeignRequestsAreLeftAlone(t *testing.T) {
	open := request(t, "w-1", "10.0.0.11", nil)
	denied, client := open.DeepCopy(), open.DeepCopy()
	denied.Status.Conditions = []certificates.CertificateSigningRequestCondition{{Type: certificates.CertificateDenied}}
	client.Spec.SignerName = certificates.KubeAPIServerClientKubeletSignerName
	if !serving.IsPending(open) || serving.IsPending(denied) || serving.IsPending(client) {
		t.Errorf("pending: open %t, denied %t, client %t", serving.IsPending(open), serving.IsPending(denied), serving.IsPending(client))
	}
}
