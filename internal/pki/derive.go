package pki

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"math/big"
	"net"
	"time"
)

// Derive returns a key for one purpose. It follows from the keys that every cluster
// and every backup has, so no stored format has to carry it.
func (k Keys) Derive(purpose string) (ed25519.PrivateKey, error) {
	if len(k["sa.key"]) == 0 {
		return nil, errors.New("the cluster's keys lack sa.key")
	}
	secret := sha256.Sum256(k["sa.key"])
	seed, err := hkdf.Key(sha256.New, secret[:], nil, purpose, ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	return ed25519.NewKeyFromSeed(seed), nil
}

// LoopbackCertificate returns, as PEM, a server's certificate for 127.0.0.1 that is its own authority,
// and its key. The same seed gives the same bytes, so the pair needs no storing and no renewal.
func LoopbackCertificate(seed, name string) (certificate, key []byte) {
	secret := sha256.Sum256([]byte(name + " " + seed))
	private := ed25519.NewKeyFromSeed(secret[:])
	template := &x509.Certificate{SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC), NotAfter: time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}}
	// Ed25519 takes no randomness, and neither call fails for such a key.
	signed, _ := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	encoded, _ := x509.MarshalPKCS8PrivateKey(private)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded})
}
