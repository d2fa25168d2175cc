package pki

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"slipway/internal/node/keyring"
)

// Keys holds each key of a Keyring under its entries. The plain names, such as ca.key, are those in use.

// keyringFile lets a backup say which of its keys were in use.
const keyringFile = "keyring.json"

// spareFile names a key that was made for a rotation whose first stage is not through.
func spareFile(kind keyring.Kind) string { return "spare/" + string(kind) }

func (k Keys) add(kind keyring.Kind) error {
	switch kind {
	case keyring.CA:
		return k.addAuthorities()
	case keyring.ServiceAccount:
		return k.addServiceAccountKey()
	case keyring.Login:
		return k.AddLoginKey()
	default:
		k[keyring.EncryptionKey] = make([]byte, 32)
		_, err := rand.Read(k[keyring.EncryptionKey])
		return err
	}
}

// enter copies the key that from has in use to the entries of an id.
func (k Keys) enter(kind keyring.Kind, id string, from Keys) {
	public, private := kind.Files()
	for _, name := range slices.Concat(public, private) {
		k[kind.Entry(id, name)] = from[name]
	}
}

func (k Keys) describe(kind keyring.Kind, id string) keyring.Key {
	key := keyring.Key{ID: id, Public: map[string][]byte{}}
	public, _ := kind.Files()
	for _, name := range public {
		key.Public[name] = k[kind.Entry(id, name)]
	}
	if ca, err := ParseCertificate(key.Public[ClusterCA+".crt"]); err == nil {
		key.Public[keyring.IssuerID] = ca.SubjectKeyId
	}
	if kind == keyring.Login && id != keyring.First {
		reader := Derive(k[kind.Entry(id, keyring.LoginKey)], "slipway reader")
		key.Public[keyring.ReaderSeed], key.Public[keyring.ReaderKey] = reader.Seed(), []byte(AuthorizedKey(reader))
	}
	if kind == keyring.ServiceAccount {
		key.Public[keyring.OrderKey] = orderKeyOf(k[kind.Entry(id, "sa.key")]).Public().(ed25519.PublicKey)
	}
	return key
}

// Adopt returns the Ring of a kind that was never rotated.
func (k Keys) Adopt(kind keyring.Kind) keyring.Ring {
	k.enter(kind, keyring.First, k)
	return keyring.Ring{Current: k.describe(kind, keyring.First)}
}

// Successor returns a new key for a Ring. It is the same again until Settled has dropped the note of it.
func (k Keys) Successor(kind keyring.Kind, ring keyring.Ring) (keyring.Key, error) {
	id := string(k[spareFile(kind)])
	if id == "" || id == ring.Current.ID {
		made := Keys{}
		if err := made.add(kind); err != nil {
			return keyring.Key{}, err
		}
		id = strings.ToLower(rand.Text()[:8])
		k.enter(kind, id, made)
		k[spareFile(kind)] = []byte(id)
	}
	return k.describe(kind, id), nil
}

// EnsureEncryptionKey makes the first one, if a Keyring is about to use it.
func (k Keys) EnsureEncryptionKey(rings keyring.Keyring) error {
	entry, made := keyring.Encryption.Entry(keyring.First, keyring.EncryptionKey), Keys{}
	if rings[keyring.Encryption].Current.ID != keyring.First || k[entry] != nil {
		return nil
	}
	err := made.add(keyring.Encryption)
	k[entry] = made[keyring.EncryptionKey]
	return err
}

// Under returns a copy whose plain names follow a Keyring: the private keys in use, and the bundles of all that are trusted.
func (k Keys) Under(rings keyring.Keyring) (Keys, error) {
	view := maps.Clone(k)
	for kind, ring := range rings {
		public, private := kind.Files()
		for _, name := range public {
			view[name] = ring.Bundle(name)
		}
		for _, name := range private {
			view[name] = k[kind.Entry(ring.Current.ID, name)]
			if view[name] == nil {
				return nil, fmt.Errorf("the cluster's keys lack the %s key %s, which the state names; bring back the keys.json that belongs to it", kind,
					ring.Current.ID)
			}
		}
	}
	delete(view, keyringFile)
	if len(rings) > 0 {
		view[keyringFile], _ = json.Marshal(rings) // Plain data.
	}
	return view, nil
}

// Keyring returns the one that Under was given.
func (k Keys) Keyring() (rings keyring.Keyring, err error) {
	if k[keyringFile] != nil {
		err = json.Unmarshal(k[keyringFile], &rings)
	}
	return rings, err
}

// Settled is Under, without the keys of one kind that its Ring no longer has.
func (k Keys) Settled(kind keyring.Kind, rings keyring.Keyring) (Keys, error) {
	view, err := k.Under(rings)
	maps.DeleteFunc(view, func(name string, _ []byte) bool {
		rest, isOfKind := strings.CutPrefix(name, kind.Entry("", "")+"/")
		id, _, _ := strings.Cut(rest, "/")
		return name == spareFile(kind) || (isOfKind && !slices.Contains(rings[kind].IDs(), id))
	})
	return view, err
}

// Entries returns those that the control plane gets: all but the SSH keys.
func (k Keys) Entries() Keys {
	entries := maps.Clone(k)
	maps.DeleteFunc(entries, func(name string, _ []byte) bool {
		return !strings.HasPrefix(name, keyring.EntryDir+"/") || strings.HasPrefix(name, keyring.Login.Entry("", "")+"/")
	})
	return entries
}

// Newest returns the keys that a client's certificate should come from, so that it outlasts a rotation under way.
func (k Keys) Newest(rings keyring.Keyring) (Keys, error) {
	if ring := rings[keyring.CA]; ring.Next != nil {
		rings = rings.With(keyring.CA, ring.Forward())
	}
	return k.Under(rings)
}
