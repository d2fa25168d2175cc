package pki

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/sha256"
	"errors"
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
