package pki

import (
	"crypto"
	"crypto/x509"
	"net"
	"os"
	"slices"
	"time"
)

// Leaf is a certificate that lies beside its key in a PKI directory.
type Leaf struct {
	CertFile, KeyFile string
	Authority         string
	Subject           Subject
	Lifetime          time.Duration
}

// Ensure issues the leaves that are missing, no longer fit or are past half
// their life. A leaf keeps its key, so a program that rereads the pair never
// sees halves that do not match; but not under a new CA, as it may have leaked with the old.
func (d Dir) Ensure(leaves []Leaf, now time.Time) error {
	keys, err := d.Keys()
	if err != nil {
		return err
	}
	for _, leaf := range leaves {
		if err := d.ensure(leaf, keys, now); err != nil {
			return err
		}
	}
	return nil
}

func (d Dir) ensure(leaf Leaf, keys Keys, now time.Time) error {
	key, err := d.Key(leaf.KeyFile)
	if err != nil {
		return err
	}
	data, _ := os.ReadFile(d.Path(leaf.CertFile))
	switch current, unread := ParseCertificate(data); {
	case unread != nil:
	case !keys.HasIssued(leaf.Authority, current):
		if data, key, err = NewKey(); err == nil {
			err = d.Write(leaf.KeyFile, data)
		}
	case leaf.isMetBy(current, key, now):
		return nil
	}
	if err == nil {
		data, err = keys.Issue(leaf.Authority, leaf.Subject, key.Public(), leaf.Lifetime)
	}
	if err != nil {
		return err
	}
	return d.Write(leaf.CertFile, data)
}

func (l Leaf) isMetBy(current *x509.Certificate, key crypto.Signer, now time.Time) bool {
	wanted := slices.Clone(l.Subject.Hosts)
	for i, host := range wanted {
		if address := net.ParseIP(host); address != nil {
			wanted[i] = address.String() // An IPv6 address has many spellings.
		}
	}
	public, canCompare := current.PublicKey.(interface{ Equal(crypto.PublicKey) bool })
	lifetime := current.NotAfter.Sub(current.NotBefore) - Backdating
	return canCompare && public.Equal(key.Public()) &&
		sameNames(HostsOf(current), wanted) && current.Subject.CommonName == l.Subject.Name && sameNames(current.Subject.Organization, l.Subject.Groups) &&
		lifetime <= l.Lifetime+time.Second && current.NotAfter.Sub(now) > lifetime/2
}

func sameNames(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

// HostsOf lists the names and addresses that a certificate serves.
func HostsOf(certificate *x509.Certificate) []string {
	hosts := slices.Clone(certificate.DNSNames)
	for _, address := range certificate.IPAddresses {
		hosts = append(hosts, address.String())
	}
	return hosts
}
