package pki

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"os"
	"slices"
	"sync"
	"testing"
	"time"
)

var clusterKeys = sync.OnceValues(NewKeys)

func newDir(t *testing.T) (Dir, Keys) {
	t.Helper()
	keys, err := clusterKeys()
	must(t, err)
	dir := Dir(t.TempDir())
	for name, data := range keys {
		must(t, dir.Write(name, data))
	}
	return dir, keys
}

func read(t *testing.T, dir Dir, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(dir.Path(name))
	must(t, err)
	return data
}

func TestLeafIsReissuedOnlyWhenItNoLongerFitsAndKeepsItsKey(t *testing.T) {
	for name, c := range map[string]struct {
		change   func(*Leaf)
		later    time.Duration
		reissued bool
	}{
		"fit":                     {func(*Leaf) {}, 0, false},
		"hosts in another order":  {func(l *Leaf) { slices.Reverse(l.Subject.Hosts) }, 0, false},
		"short of half its life":  {func(*Leaf) {}, 4 * time.Hour, false},
		"past half its life":      {func(*Leaf) {}, 6 * time.Hour, true},
		"a host more":             {func(l *Leaf) { l.Subject.Hosts = append(l.Subject.Hosts, "new.example.com") }, 0, true},
		"a host less":             {func(l *Leaf) { l.Subject.Hosts = l.Subject.Hosts[1:] }, 0, true},
		"other groups":            {func(l *Leaf) { l.Subject.Groups = nil }, 0, true},
		"a shorter life demanded": {func(l *Leaf) { l.Lifetime = time.Hour }, 0, true},
	} {
		t.Run(name, func(t *testing.T) {
			dir, _ := newDir(t)
			leaf := Leaf{"api.crt", "api.key", ClusterCA, Subject{Name: "api", Groups: []string{"servers", "all"}, Hosts: []string{"api.example.com", "10.0.0.1", "2001:DB8:0::1"}}, 10 * time.Hour}
			must(t, dir.Ensure([]Leaf{leaf}, time.Now()))
			cert, key := read(t, dir, "api.crt"), read(t, dir, "api.key")
			c.change(&leaf)
			must(t, dir.Ensure([]Leaf{leaf}, time.Now().Add(c.later)))
			if reissued := !bytes.Equal(cert, read(t, dir, "api.crt")); reissued != c.reissued || !bytes.Equal(key, read(t, dir, "api.key")) {
				t.Errorf("reissued is %t, want %t and the same key", reissued, c.reissued)
			}
			pair, err := tls.LoadX509KeyPair(dir.Path("api.crt"), dir.Path("api.key"))
			must(t, err)
			for _, host := range leaf.Subject.Hosts {
				must(t, pair.Leaf.VerifyHostname(host))
			}
		})
	}
}

func TestLostKeyOrDamagedCertificateIsMadeAgain(t *testing.T) {
	dir, _ := newDir(t)
	leaves := []Leaf{{"etcd/peer.crt", "etcd/peer.key", EtcdCA, Subject{Name: "peer", Client: true}, time.Hour}}
	must(t, dir.Ensure(leaves, time.Now()))
	for _, damage := range []func() error{
		func() error { return os.Remove(dir.Path("etcd/peer.key")) },
		func() error { return dir.Write("etcd/peer.crt", []byte("rubbish")) },
	} {
		must(t, damage())
		must(t, dir.Ensure(leaves, time.Now()))
		if _, err := tls.LoadX509KeyPair(dir.Path("etcd/peer.crt"), dir.Path("etcd/peer.key")); err != nil {
			t.Error(err)
		}
	}
}

func TestOnlyPublicFilesCanBeReadByOthers(t *testing.T) {
	dir, _ := newDir(t)
	for name, want := range map[string]os.FileMode{"ca.crt": 0o644, "sa.pub": 0o644, "etcd/ca.key": 0o600, "sa.key": 0o600} {
		if info, err := os.Stat(dir.Path(name)); err != nil || info.Mode() != want {
			t.Errorf("%s: got %v, %v; want %v", name, info, err, want)
		}
	}
}

func TestCredentialIsAClientOfTheClusterCAAloneAndDoesNotOutliveIt(t *testing.T) {
	_, keys := newDir(t)
	certPEM, keyPEM, err := keys.Credential("ada", []string{"admins"}, 2*AuthorityLifetime)
	must(t, err)
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	must(t, err)
	ca, err := ParseCertificate(keys["ca.crt"])
	must(t, err)
	if pair.Leaf.Subject.String() != "CN=ada,O=admins" || !pair.Leaf.NotAfter.Equal(ca.NotAfter) {
		t.Errorf("got %s until %s", pair.Leaf.Subject, pair.Leaf.NotAfter)
	}
	for _, c := range []struct {
		authority string
		usage     x509.ExtKeyUsage
		valid     bool
	}{{ClusterCA, x509.ExtKeyUsageClientAuth, true}, {ClusterCA, x509.ExtKeyUsageServerAuth, false}, {EtcdCA, x509.ExtKeyUsageClientAuth, false}} {
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(keys[c.authority+".crt"])
		if _, err := pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, KeyUsages: []x509.ExtKeyUsage{c.usage}}); (err == nil) != c.valid {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestIssuingNamesTheMissingFile(t *testing.T) {
	_, keys := newDir(t)
	_, _, err := Keys{"ca.crt": keys["ca.crt"]}.Credential("ada", nil, time.Hour)
	if err == nil || err.Error() != "ca.key: holds no private key" {
		t.Errorf("got %v", err)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
