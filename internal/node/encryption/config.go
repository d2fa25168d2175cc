// Package encryption tells whether the API server could still read what etcd
// holds under another EncryptionConfiguration. None of its values holds a key's secret.
package encryption

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"
)

// KeyName is what a stored value says of its key. The zero value is plain data.
type KeyName struct {
	// Provider has its version, as in aescbc:v1 or kms:v2.
	Provider string `json:"provider,omitempty"`
	Name     string `json:"name,omitempty"`
}

// Key is one way to read and write. Identity and KMS have no Fingerprint.
type Key struct {
	KeyName
	Fingerprint string `json:"fingerprint,omitempty"`
}

// Config lists the keys of each resource or wildcard. The first key writes.
type Config map[string][]Key

type localKeys struct {
	Keys []struct {
		Name   string
		Secret []byte
	}
}

type provider struct {
	AESCBC, AESGCM, Secretbox localKeys
	KMS                       *struct{ APIVersion, Name string }
	Identity                  *struct{}
}

// Parse reads an EncryptionConfiguration. Only fingerprints of the same salt can be compared.
func Parse(content []byte, salt string) (Config, error) {
	var file struct {
		Resources []struct {
			Resources []string
			Providers []provider
		}
	}
	if err := yaml.Unmarshal(content, &file); err != nil || len(file.Resources) == 0 {
		return nil, errors.New("the file is no valid EncryptionConfiguration") // The parser's error may quote a secret.
	}
	config := Config{}
	for _, rule := range file.Resources {
		for _, resource := range rule.Resources {
			resource = schema.ParseGroupResource(resource).String()
			for _, p := range rule.Providers {
				config[resource] = append(config[resource], p.keys(salt)...)
			}
		}
	}
	return config, nil
}

func (p provider) keys(salt string) []Key {
	switch {
	case p.Identity != nil:
		return []Key{{}}
	case p.KMS != nil:
		return []Key{{KeyName: KeyName{"kms:" + cmp.Or(p.KMS.APIVersion, "v1"), p.KMS.Name}}}
	default:
		return slices.Concat(p.AESCBC.keys("aescbc:v1", salt), p.AESGCM.keys("aesgcm:v1", salt), p.Secretbox.keys("secretbox:v1", salt))
	}
}

func (l localKeys) keys(provider, salt string) []Key {
	var keys []Key
	for _, key := range l.Keys {
		mac := hmac.New(sha256.New, []byte(salt))
		mac.Write(key.Secret)
		keys = append(keys, Key{KeyName{provider, key.Name}, hex.EncodeToString(mac.Sum(nil)[:16])})
	}
	return keys
}

// keysOf looks a resource up as the API server does. One that is not listed is plain.
func (c Config) keysOf(resource string) []Key {
	wholeGroup := schema.GroupResource{Resource: "*", Group: schema.ParseGroupResource(resource).Group}
	for _, name := range []string{resource, wholeGroup.String(), "*.*"} {
		if keys := c[name]; len(keys) > 0 {
			return keys
		}
	}
	return []Key{{}}
}
