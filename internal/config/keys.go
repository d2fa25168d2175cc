package config

import (
	"slices"

	"slipway/internal/config/spec"
	"slipway/internal/node/encryption"
	"slipway/internal/node/keyring"
	"slipway/internal/node/versions"
)

// keysFor returns the cluster's Keyring, with a Ring for encryption exactly if Slipway is to encrypt Secrets.
func keysFor(s *spec.ClusterSpec, cluster Running) keyring.Keyring {
	has := cluster.Keyring.Has(keyring.Encryption)
	wanted := has || s.Security.IsHardened() || cluster.Defaults >= versions.EncryptedSecrets
	if s.Security.EncryptSecrets != nil {
		wanted = *s.Security.EncryptSecrets
	}
	switch {
	case !wanted || s.Provider.EKS != nil || s.ControlPlane.APIServer.Sets(encryption.Flag):
		return cluster.Keyring.Without(keyring.Encryption)
	case has:
		return cluster.Keyring
	default:
		return cluster.Keyring.With(keyring.Encryption, keyring.Ring{Current: keyring.Key{ID: keyring.First}})
	}
}

// WithKeys returns a copy whose Revisions have the files of a Keyring.
func (t *Target) WithKeys(keys keyring.Keyring) *Target {
	next := *t
	next.Keyring, next.Desired = keys, new(*t.Desired)
	next.Pools = slices.Clone(t.Pools)
	for i, pool := range next.Pools {
		next.Pools[i].Revision = pool.Revision.WithKeys(keys)
	}
	return &next
}
