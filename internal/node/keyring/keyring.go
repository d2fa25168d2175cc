// Package keyring says which of a cluster's keys are in use and which are trusted. It holds no private key.
package keyring

import (
	"bytes"
	"maps"
	"path"
	"slices"
)

// Kind is a set of keys that rotate together.
type Kind string

// CA is that of Kubernetes, of etcd and of the front proxy. Login is the CLI's SSH key on aws and eks.
const (
	CA             Kind = "ca"
	ServiceAccount Kind = "service-account"
	Encryption     Kind = "encryption"
	Login          Kind = "ssh"
)

// Files lists the public and the private files of one key, by their paths in a PKI directory.
func (k Kind) Files() (public, private []string) {
	switch k {
	case CA:
		return []string{"ca.crt", "etcd/ca.crt", "front-proxy-ca.crt"}, []string{"ca.key", "etcd/ca.key", "front-proxy-ca.key"}
	case ServiceAccount:
		return []string{"sa.pub"}, []string{"sa.key"}
	case Encryption:
		return nil, []string{EncryptionKey}
	default:
		return []string{LoginPublicKey}, []string{LoginKey}
	}
}

// The files that kubeadm's layout lacks. OrderKey verifies orders, and follows from sa.key. IssuerID is how certificates name ca.crt.
const (
	EncryptionKey  = "encryption.key"
	LoginKey       = "login.key"
	LoginPublicKey = "login.pub"
	OrderKey       = "orders.pub"
	IssuerID       = "ca.id"
	// ReaderSeed is the private, and ReaderKey the public half of the login of those who may only read the state.
	ReaderSeed = "reader.seed"
	ReaderKey  = "reader.pub"
)

// EntryDir holds the files of every key of a Keyring, in keys.json and on control-plane nodes.
const EntryDir = "keys"

// Entry is where one key's file lies.
func (k Kind) Entry(id, file string) string { return path.Join(EntryDir, string(k), id, file) }

// First is the ID of the key that a cluster had before any rotation.
const First = "first"

// Key is one generation.
type Key struct {
	ID     string            `json:"id"`
	Public map[string][]byte `json:"public,omitempty"`
}

// IsIssuer reports whether a certificate that names its CA so is from this one.
func (k Key) IsIssuer(id []byte) bool { return bytes.Equal(k.Public[IssuerID], id) }

// Ring holds the keys of one kind. A rotation adds Next, puts it to use, and then drops Previous.
type Ring struct {
	// Current signs, or encrypts.
	Current  Key  `json:"current"`
	Next     *Key `json:"next,omitempty"`
	Previous *Key `json:"previous,omitempty"`
	// Retired is the ID of the key that was dropped last, or is about to be.
	Retired string `json:"retired,omitempty"`
	// Plain has an encryption key only read.
	Plain bool `json:"plain,omitempty"`
}

// Keys lists those that are trusted, Current first.
func (r Ring) Keys() []Key {
	keys := []Key{r.Current}
	for _, other := range []*Key{r.Next, r.Previous} {
		if other != nil {
			keys = append(keys, *other)
		}
	}
	return keys
}

// IDs lists those of Keys.
func (r Ring) IDs() (ids []string) {
	for _, key := range r.Keys() {
		ids = append(ids, key.ID)
	}
	return ids
}

// Bundle joins one public file of all Keys.
func (r Ring) Bundle(file string) (bundle []byte) {
	for _, key := range r.Keys() {
		bundle = append(bundle, key.Public[file]...)
	}
	return bundle
}

// IsRotating reports whether a rotation has begun and not ended.
func (r Ring) IsRotating() bool { return r.Next != nil || r.Previous != nil }

// Forward returns the next stage of a rotation that has begun.
func (r Ring) Forward() Ring {
	if r.Next != nil {
		return Ring{Current: *r.Next, Previous: &r.Current, Retired: r.Retired}
	}
	return Ring{Current: r.Current, Retired: r.Previous.ID}
}

// Back returns the stage before.
func (r Ring) Back() Ring {
	if r.Previous != nil {
		return Ring{Current: *r.Previous, Next: &r.Current, Retired: r.Retired}
	}
	return Ring{Current: r.Current, Retired: r.Next.ID}
}

// Keyring has no Ring for a kind that was never rotated: nodes then keep the files of their enrolment.
// It has one for Encryption while Slipway encrypts Secrets.
type Keyring map[Kind]Ring

// Has reports whether there is a Ring of that kind.
func (k Keyring) Has(kind Kind) bool { return k[kind].Current.ID != "" }

// With returns a copy that has the Ring.
func (k Keyring) With(kind Kind, ring Ring) Keyring {
	next := maps.Collect(maps.All(k))
	next[kind] = ring
	return next
}

// Without returns a copy that lacks the kinds; nil if that leaves none.
func (k Keyring) Without(kinds ...Kind) (rest Keyring) {
	for kind, ring := range k {
		if !slices.Contains(kinds, kind) {
			rest = rest.With(kind, ring)
		}
	}
	return rest
}
