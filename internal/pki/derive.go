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

	"slipway/internal/node/keyring"
)

// Derive returns the key that follows from a secret, for one purpose.
func Derive(secret []byte, purpose string) ed25519.PrivateKey {
	digest := sha256.Sum256(secret)
	seed, _ := hkdf.Key(sha256.New, digest[:], nil, purpose, ed25519.SeedSize) // It fails only for far longer keys.
	return ed25519.NewKeyFromSeed(seed)
}

// OrderKey returns the key for orders and payloads. It follows from sa.key, which every backup has.
// In a rotation of that it changes with the last stage, which every node takes.
func (k Keys) OrderKey(rings keyring.Keyring) (ed25519.PrivateKey, error) {
	name := "sa.key"
	if previous := rings[keyring.ServiceAccount].Previous; previous != nil {
		name = keyring.ServiceAccount.Entry(previous.ID, name)
	}
	if len(k[name]) == 0 {
		return nil, errors.New("the cluster's keys lack " + name)
	}
	return orderKeyOf(k[name]), nil
}

func orderKeyOf(serviceAccountKey []byte) ed25519.PrivateKey {
	return Derive(serviceAccountKey, "slipway orders")
}

// FirstReaderKey returns the SSH key of those who may read the state, but not the keys, until the login is rotated.
func FirstReaderKey(digestKey string) ed25519.PrivateKey {
	return Derive([]byte(digestKey), "slipway reader")
}

// ReaderKeys returns all such keys that machines may take, the one in use first.
func ReaderKeys(digestKey string, rings keyring.Keyring) (keys []ed25519.PrivateKey) {
	for _, key := range rings[keyring.Login].Keys() {
		if seed := key.Public[keyring.ReaderSeed]; len(seed) == ed25519.SeedSize {
			keys = append(keys, ed25519.NewKeyFromSeed(seed))
		}
	}
	return append(keys, FirstReaderKey(digestKey))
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
