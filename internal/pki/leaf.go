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
// sees halves that do not match.
func (d Dir) Ensure(leaves []Leaf, now time.Time) error {
	keys, err := d.Keys()
	if err != nil {
		return err
	}
	for _, leaf := range leaves {
		key, err := d.Key(leaf.KeyFile)
		if err != nil {
			return err
		}
		data, _ := os.ReadFile(d.Path(leaf.CertFile))
		if current, err := ParseCertificate(data); err == nil && leaf.isMetBy(current, key, now) {
			continue
		}
		if data, err = keys.Issue(leaf.Authority, leaf.Subject, key.Public(), leaf.Lifetime); err != nil {
			return err
		}
		if err := d.Write(leaf.CertFile, data); err != nil {
			return err
		}
	}
	return nil
}

func (l Leaf) isMetBy(current *x509.Certificate, key crypto.Signer, now time.Time) bool {
	hosts := slices.Clone(current.DNSNames)
	for _, address := range current.IPAddresses {
		hosts = append(hosts, address.String())
	}
	wanted := slices.Clone(l.Subject.Hosts)
	for i, host := range wanted {
		if address := net.ParseIP(host); address != nil {
			wanted[i] = address.String() // An IPv6 address has many spellings.
		}
	}
	public, canCompare := current.PublicKey.(interface{ Equal(crypto.PublicKey) bool })
	lifetime := current.NotAfter.Sub(current.NotBefore) - Backdating
	return canCompare && public.Equal(key.Public()) &&
		sameNames(hosts, wanted) && current.Subject.CommonName == l.Subject.Name && sameNames(current.Subject.Organization, l.Subject.Groups) &&
		lifetime <= l.Lifetime+time.Second && current.NotAfter.Sub(now) > lifetime/2
}

func sameNames(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}
