package pki

import (
	"crypto"
	"crypto/x509"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"slipway/internal/atomicfile"
)

// Leaf is a certificate that lies beside its key in a PKI directory.
type Leaf struct {
	CertFile, KeyFile string
	Authority         string
	Subject           Subject
	Lifetime          time.Duration
}

// Dir is a PKI directory.
type Dir string

// Keys reads what NewKeys made.
func (d Dir) Keys() (Keys, error) {
	keys := Keys{}
	names := []string{"sa.key", "sa.pub"}
	for _, stem := range []string{ClusterCA, EtcdCA, FrontProxyCA} {
		names = append(names, stem+".crt", stem+".key")
	}
	for _, name := range names {
		data, err := os.ReadFile(d.Path(name))
		if err != nil {
			return nil, err
		}
		keys[name] = data
	}
	return keys, nil
}

// Path returns where a file of the directory lies.
func (d Dir) Path(name string) string { return filepath.Join(string(d), name) }

// Write stores a file. Only certificates and public keys can be read by others.
func (d Dir) Write(name string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(d.Path(name)), 0o755); err != nil {
		return err
	}
	if suffix := filepath.Ext(name); suffix == ".crt" || suffix == ".pub" {
		return atomicfile.Write(d.Path(name), data, 0o644)
	}
	return atomicfile.Write(d.Path(name), data, 0o600)
}

// Key returns the key in a file, which it makes if there is none.
func (d Dir) Key(name string) (crypto.Signer, error) {
	if data, err := os.ReadFile(d.Path(name)); !os.IsNotExist(err) {
		if err != nil {
			return nil, err
		}
		return ParseKey(data)
	}
	data, key, err := NewKey()
	if err != nil {
		return nil, err
	}
	return key, d.Write(name, data)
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
