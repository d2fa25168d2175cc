package keys

import (
	"maps"

	"slipway/internal/cluster/client"
	"slipway/internal/node/keyring"
	"slipway/internal/pki"
)

// KeyringOf returns that of a backup's keys. The machines keep their logins.
func KeyringOf(keys pki.Keys, present keyring.Keyring) (keyring.Keyring, error) {
	rings, err := keys.Keyring()
	for _, kind := range []keyring.Kind{keyring.CA, keyring.ServiceAccount} {
		// Workers that stay have taken the files of a later rotation, and must be told the backup's.
		if present.Has(kind) && !rings.Has(kind) {
			rings = rings.With(kind, maps.Clone(keys).Adopt(kind))
		}
	}
	if present.Has(keyring.Login) {
		return rings.With(keyring.Login, present[keyring.Login]), err
	}
	return rings.Without(keyring.Login), err
}

// AfterRestore returns a backup's, with the SSH keys that machines take now. A node's backup has none.
func AfterRestore(c *client.Client, backedUp pki.Keys) (pki.Keys, error) {
	keys, rings := maps.Clone(backedUp), c.Record().Keyring
	for _, kind := range []keyring.Kind{keyring.CA, keyring.ServiceAccount} {
		if ring := rings[kind]; ring.Current.ID == keyring.First && !ring.IsRotating() {
			keys.Adopt(kind)
		}
	}
	switch present, err := c.StoredKeys(); {
	case err == nil:
		keys.TakeLoginKeys(present)
	case keys[keyring.LoginKey] == nil:
		if err := keys.AddLoginKey(); err != nil {
			return nil, err
		}
	}
	return keys.Under(rings)
}
