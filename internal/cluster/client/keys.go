package client

import (
	"maps"
	"sync"

	"slipway/internal/node/protocol"
	"slipway/internal/pki"
	"slipway/internal/provider"
	"slipway/internal/seal"
)

// keyCache spares each use a call to S3 and to KMS.
type keyCache struct {
	sync.Mutex
	stored pki.Keys
	// signing is set by a run, whose Keyring the state does not have yet.
	signing protocol.SigningKey
}

// StoredKeys returns a copy of all that keys.json has.
func (c *Client) StoredKeys() (_ pki.Keys, err error) {
	c.keys.Lock()
	defer c.keys.Unlock()
	if c.keys.stored == nil {
		c.keys.stored, err = c.Store.Keys()
	}
	return maps.Clone(c.keys.stored), err
}

// Keys returns them under the state's Keyring.
func (c *Client) Keys() (pki.Keys, error) {
	keys, err := c.StoredKeys()
	if err != nil {
		return nil, err
	}
	return keys.Under(c.Record().Keyring)
}

// SaveKeys replaces keys.json. The caller holds the cluster's lock.
func (c *Client) SaveKeys(keys pki.Keys, to seal.To) error {
	c.keys.Lock()
	defer c.keys.Unlock()
	c.keys.stored = nil
	return c.Store.SaveKeys(keys, to)
}

// SignWith sets the key for orders and payloads.
func (c *Client) SignWith(key protocol.SigningKey) {
	c.keys.Lock()
	defer c.keys.Unlock()
	c.keys.signing = key
}

// SigningKey returns what SignWith has set.
func (c *Client) SigningKey() protocol.SigningKey {
	c.keys.Lock()
	defer c.keys.Unlock()
	return c.keys.signing
}

func (c *Client) login() (login provider.Login, err error) {
	keys, err := c.StoredKeys()
	if err == nil {
		login.Keys, err = keys.LoginKeys(c.Record().Keyring)
	} else if c.applied.Security.StateKeys != nil && c.Exists() {
		record := c.Record()
		return provider.Login{Keys: pki.ReaderKeys(record.DigestKey, record.Keyring), OnlyReads: true}, nil
	}
	return login, err
}

// onlyReads reports whether the CLI logs in to the machines with a reader's key. Only a cloud's machines take one.
func (c *Client) onlyReads() bool {
	login, _ := c.login()
	return login.OnlyReads && c.Backend.Stacks != nil
}

// CanLogIn says why the machines that a provider makes would not let the CLI in, if they would not.
func (c *Client) CanLogIn() error {
	_, err := c.login()
	return err
}

// tokenKey needs no private key, once an apply has recorded it.
func (c *Client) tokenKey() ([]byte, error) {
	if key := c.Record().TokenKey; key != nil {
		return key, nil
	}
	keys, err := c.Keys()
	return keys["sa.pub"], err
}
