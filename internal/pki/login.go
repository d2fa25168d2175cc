package pki

import (
	"crypto/ed25519"
	"crypto/rand"
	"fmt"
	"strings"

	"golang.org/x/crypto/ssh"

	"slipway/internal/node/keyring"
)

// AddLoginKey makes the SSH key anew.
func (k Keys) AddLoginKey() error {
	_, key, err := ed25519.GenerateKey(rand.Reader)
	if err == nil {
		k.SetLoginKey(key)
	}
	return err
}

// SetLoginKey stores the SSH key, with its public half.
func (k Keys) SetLoginKey(key ed25519.PrivateKey) {
	k[keyring.LoginKey], k[keyring.LoginPublicKey] = key.Seed(), []byte(AuthorizedKey(key)+"\n")
}

// AuthorizedKey returns a key's line of authorized_keys.
func AuthorizedKey(key ed25519.PrivateKey) string {
	public, _ := ssh.NewPublicKey(key.Public()) // It takes every Ed25519 key.
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(public)))
}

// TakeLoginKeys replaces the SSH keys with those of other. A restore leaves the machines their logins.
func (k Keys) TakeLoginKeys(other Keys) {
	for name, data := range other {
		if strings.HasSuffix(name, keyring.LoginKey) || strings.HasSuffix(name, keyring.LoginPublicKey) {
			k[name] = data
		}
	}
}

// LoginKeys returns the SSH keys that machines may take, the one in use first.
func (k Keys) LoginKeys(rings keyring.Keyring) (keys []ed25519.PrivateKey, err error) {
	names := []string{keyring.LoginKey}
	if rings.Has(keyring.Login) {
		names = nil
		for _, id := range rings[keyring.Login].IDs() {
			names = append(names, keyring.Login.Entry(id, keyring.LoginKey))
		}
	}
	for _, name := range names {
		if len(k[name]) != ed25519.SeedSize {
			return nil, fmt.Errorf("the cluster's keys lack %s", name)
		}
		keys = append(keys, ed25519.NewKeyFromSeed(k[name]))
	}
	return keys, nil
}
