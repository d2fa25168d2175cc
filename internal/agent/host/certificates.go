package host

import (
	"path"
	"slices"
	"time"

	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
	"slipway/internal/pki"
)

// pkiPath returns the node's path of one of the cluster's keys or certificates.
func pkiPath(name string) string { return path.Join(paths.PKIDir, name) }

// EnsureCertificates issues or renews those of a control-plane node. Their
// readers pick up new files by themselves, so nothing restarts.
func (m *Machine) EnsureCertificates(r *revision.Revision) error {
	return m.Root.PKI().Ensure(m.leaves(r), time.Now())
}

func (m *Machine) leaves(r *revision.Revision) []pki.Leaf {
	if !r.IsControlPlane() {
		return nil
	}
	own := []string{m.Identity.Name, m.Identity.Address, "localhost", "127.0.0.1"}
	leaf := func(stem, authority string, subject pki.Subject) pki.Leaf {
		return pki.Leaf{CertFile: stem + ".crt", KeyFile: stem + ".key", Authority: authority, Subject: subject, Lifetime: r.Certificates.Lifetime}
	}
	client := func(name string, groups ...string) pki.Subject {
		return pki.Subject{Name: name, Groups: groups, Client: true}
	}
	member := pki.Subject{Name: m.Identity.Name, Hosts: own, Client: true}
	names := slices.Compact(slices.Sorted(slices.Values(slices.Concat(own, m.Identity.Names, r.Certificates.Names))))
	leaves := []pki.Leaf{
		leaf("apiserver", pki.ClusterCA, pki.Subject{Name: versions.APIServer, Hosts: names}),
		leaf("apiserver-kubelet-client", pki.ClusterCA, client(protocol.KubeletClient)),
		leaf("apiserver-etcd-client", pki.EtcdCA, client("kube-apiserver-etcd-client")),
		leaf("front-proxy-client", pki.FrontProxyCA, client("front-proxy-client")),
		leaf("etcd/server", pki.EtcdCA, member),
		leaf("etcd/peer", pki.EtcdCA, member),
		leaf("etcd/healthcheck-client", pki.EtcdCA, client("kube-etcd-healthcheck-client")),
		leaf("clients/admin", pki.ClusterCA, client("slipway:agent:"+m.Identity.Name, "system:masters")),
		leaf("clients/controller-manager/client", pki.ClusterCA, client("system:kube-controller-manager")),
		leaf("clients/scheduler/client", pki.ClusterCA, client("system:kube-scheduler")),
	}
	if _, signsIn := r.Component(versions.Authenticator); signsIn {
		// It reads its serving certificate only once, and serves loopback alone.
		serving := pki.Leaf{CertFile: "authenticator/cert.pem", KeyFile: "authenticator/key.pem", Authority: pki.ClusterCA,
			Subject: pki.Subject{Name: versions.Authenticator, Hosts: []string{"localhost", "127.0.0.1"}}, Lifetime: pki.AuthorityLifetime}
		leaves = append(leaves, serving, leaf("authenticator/client", pki.ClusterCA, client(versions.Authenticator)))
	}
	return leaves
}

// Expiry returns when kubelet's certificate runs out, and when the first of all does.
func (m *Machine) Expiry(r *revision.Revision) (kubelet, first time.Time) {
	end := func(path string) time.Time {
		if certificate, err := m.readCertificate(path); err == nil {
			return certificate.NotAfter
		}
		return time.Time{}
	}
	kubelet = end(paths.KubeletCredential)
	first = kubelet
	for _, leaf := range m.leaves(r) {
		if expiry := end(pkiPath(leaf.CertFile)); !expiry.IsZero() && expiry.Before(first) {
			first = expiry
		}
	}
	return kubelet, first
}
