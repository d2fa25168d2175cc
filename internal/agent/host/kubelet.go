package host

import (
	"context"
	"crypto"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	certificates "k8s.io/api/certificates/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"slipway/internal/kube"
	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
	"slipway/internal/pki"
	"slipway/internal/sys/atomicfile"
	"slipway/internal/sys/retry"
)

const servingLink = paths.KubeletPKIDir + "/kubelet-server-current.pem"

func (m *Machine) readCertificate(path string) (*x509.Certificate, error) {
	data, err := os.ReadFile(m.Root.Path(path))
	if err != nil {
		return nil, err
	}
	return pki.ParseCertificate(data)
}

// KubeletIssuer returns the key id of the CA behind kubelet's certificate; nil if there is none.
func (m *Machine) KubeletIssuer() []byte {
	if certificate, err := m.readCertificate(paths.KubeletCredential); err == nil {
		return certificate.AuthorityKeyId
	}
	return nil
}

// followCA replaces kubelet's certificates if they are not from the CA that signs under a Revision.
// kubelet itself would keep them until they are nearly spent.
func (m *Machine) followCA(ctx context.Context, r *revision.Revision) error {
	bundle, isRotated := r.File(pkiPath("ca.crt"))
	if !isRotated {
		return nil
	}
	outdated := func(path string) *x509.Certificate {
		if certificate, err := m.readCertificate(path); err == nil && !(pki.Keys{"ca.crt": bundle.Content}).HasIssued(pki.ClusterCA, certificate) {
			return certificate
		}
		return nil
	}
	if old := outdated(paths.KubeletCredential); old != nil {
		issue := func(key crypto.Signer) ([]byte, error) { return requestCertificate(ctx, old.Subject, key) }
		if r.IsControlPlane() {
			issue = m.likeBefore(old, r)
		}
		if err := m.replacePair(paths.KubeletCredential, "kubelet-client", issue); err != nil {
			return fmt.Errorf("kubelet gets no certificate from the CA in use: %w", err)
		}
	}
	switch old := outdated(servingLink); {
	case old == nil:
		return nil
	case r.IsControlPlane():
		return m.replacePair(servingLink, "kubelet-server", m.likeBefore(old, r))
	default:
		return atomicfile.Remove(m.Root.Path(servingLink)) // kubelet asks for one as it starts.
	}
}

// likeBefore signs on the node itself, since the controller manager that leads may still have the other CA.
func (m *Machine) likeBefore(old *x509.Certificate, r *revision.Revision) func(crypto.Signer) ([]byte, error) {
	subject := pki.Subject{Name: old.Subject.CommonName, Groups: old.Subject.Organization, Hosts: pki.HostsOf(old),
		Client: slices.Contains(old.ExtKeyUsage, x509.ExtKeyUsageClientAuth)}
	return func(key crypto.Signer) ([]byte, error) {
		keys, err := m.Root.PKI().Keys()
		if err != nil {
			return nil, err
		}
		return keys.Issue(pki.ClusterCA, subject, key.Public(), r.Certificates.Lifetime)
	}
}

// replacePair stores a new key with its certificate, as kubelet does: in a file of its own, behind a link.
func (m *Machine) replacePair(link, stem string, issue func(crypto.Signer) ([]byte, error)) error {
	keyPEM, key, err := pki.NewKey()
	if err != nil {
		return err
	}
	certificate, err := issue(key)
	if err != nil {
		return err
	}
	name := stem + "-rotated.pem"
	if err := m.Root.KubeletPKI().Write(name, slices.Concat(certificate, keyPEM)); err != nil {
		return err
	}
	return atomicfile.Symlink(m.Root.Path(link), m.Root.KubeletPKI().Path(name))
}

func requestCertificate(ctx context.Context, subject pkix.Name, key crypto.Signer) (certificate []byte, err error) {
	client, err := kube.ForNode()
	if err != nil {
		return nil, err
	}
	wanted := &certificates.CertificateSigningRequest{ObjectMeta: meta.ObjectMeta{GenerateName: "slipway-"}, Spec: certificates.CertificateSigningRequestSpec{
		SignerName: certificates.KubeAPIServerClientKubeletSignerName,
		Usages:     []certificates.KeyUsage{certificates.UsageDigitalSignature, certificates.UsageClientAuth}}}
	if wanted.Spec.Request, err = cert.MakeCSR(key, &pkix.Name{CommonName: subject.CommonName, Organization: subject.Organization}, nil, nil); err != nil {
		return nil, err
	}
	requests, name := client.SigningRequests(), ""
	err = retry.For(ctx, 90*time.Second, 250*time.Millisecond, func(ctx context.Context) error {
		if name == "" {
			made, err := requests.Create(ctx, wanted, meta.CreateOptions{})
			if err != nil {
				return err
			}
			name = made.Name
		}
		answered, err := requests.Get(ctx, name, meta.GetOptions{})
		if err != nil {
			return err
		}
		certificate = answered.Status.Certificate
		if certificate == nil {
			return errors.New("the controller manager has not signed the request " + name)
		}
		return nil
	})
	return certificate, err
}
