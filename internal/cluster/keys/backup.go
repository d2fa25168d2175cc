package keys

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"slipway/internal/node/keyring"
	"slipway/internal/pki"
)

// Set is a cluster's keys, and which of them are in use.
type Set struct {
	pki.Keys
	Keyring keyring.Keyring
}

// Restored is the keys of a cluster after a restore.
type Restored struct {
	Set
	// Newer lists the kinds whose present key takes the place of the backup's.
	Newer []keyring.Kind
}

// OldKeysAdvice ends the refusal of a restore that would need keys that were rotated out.
const OldKeysAdvice = "restore a later backup, or give --old-keys and then rotate them again; nothing was changed"

// AfterRestore keeps the keys that were rotated since a backup, unless old is set. present has no Keys if those are lost.
// The machines keep their logins in any case.
func AfterRestore(backedUp pki.Keys, present Set, old bool) (restored Restored, err error) {
	backedUp = maps.Clone(backedUp)
	rings, err := backedUp.Keyring()
	if err != nil {
		return restored, fmt.Errorf("the backup is damaged: %w", err)
	}
	rings = rings.Without(keyring.Login)
	for _, kind := range []keyring.Kind{keyring.CA, keyring.ServiceAccount, keyring.Encryption, keyring.Login} {
		now, then := present.Keyring[kind], rings[kind]
		switch {
		case !present.Keyring.Has(kind) || (kind == keyring.Login && present.Keys == nil && backedUp[keyring.LoginKey] == nil):
		case kind == keyring.Login:
			rings = rings.With(kind, now)
		case old && !rings.Has(kind) && kind != keyring.Encryption:
			// Workers that stay have taken the files of a later rotation, and must be told the backup's.
			rings = rings.With(kind, backedUp.Adopt(kind))
		case old, slices.Equal(now.IDs(), then.IDs()), !rings.Has(kind) && slices.Equal(now.IDs(), []string{keyring.First}) && present.Keys == nil:
		case present.Keys == nil:
			return restored, fmt.Errorf("the %s key was rotated after this backup, and the new one cannot be read; %s", kind, OldKeysAdvice)
		case kind == keyring.Encryption:
			ring, err := readingBoth(now, then)
			if err != nil {
				return restored, err
			}
			rings = rings.With(kind, ring)
		default:
			rings = rings.With(kind, now)
			if cmp.Or(then.Current.ID, keyring.First) != now.Current.ID || then.IsRotating() {
				restored.Newer = append(restored.Newer, kind)
			}
		}
	}
	keys, err := merge(backedUp, present.Keys, rings)
	restored.Set = Set{keys, rings}
	return restored, err
}

// readingBoth returns a Ring that writes with the present key, and reads what the backup holds.
// If that takes a key that is gone, the Ring is at the last stage of a rotation, and has it as Retired already.
func readingBoth(now, then keyring.Ring) (keyring.Ring, error) {
	needed := slices.DeleteFunc(then.Keys(), func(key keyring.Key) bool { return key.ID == "" || key.ID == now.Current.ID })
	switch {
	case !slices.ContainsFunc(needed, func(key keyring.Key) bool { return !slices.Contains(now.IDs(), key.ID) }):
		return now, nil
	case len(needed) == 1:
		return keyring.Ring{Current: now.Current, Previous: &needed[0], Retired: needed[0].ID}, nil
	default:
		return now, fmt.Errorf("the backup's Secrets are under two keys that were rotated out; %s", OldKeysAdvice)
	}
}

// ReadsRetiredKey reports whether a restore has left Secrets under a key that was rotated out. The last stage of a rotation mends that.
func ReadsRetiredKey(rings keyring.Keyring) bool {
	ring := rings[keyring.Encryption]
	return ring.Previous != nil && ring.Previous.ID == ring.Retired
}

// merge adds what a Keyring needs of a backup's keys to the present ones. Those stay, for a restore that is interrupted.
func merge(backedUp, present pki.Keys, rings keyring.Keyring) (pki.Keys, error) {
	keys := pki.Keys(maps.Collect(maps.All(present)))
	for name, data := range backedUp {
		isTrusted := false
		for kind, ring := range rings {
			isTrusted = isTrusted || slices.ContainsFunc(ring.IDs(), func(id string) bool { return strings.HasPrefix(name, kind.Entry(id, "")+"/") })
		}
		if dir, _ := path.Split(name); isTrusted || dir == "" || dir == "etcd/" {
			keys[name] = data
		}
	}
	keys.TakeLoginKeys(present)
	keys.PreferBackupKeys(present.BackupKeys())
	if keys[keyring.LoginKey] == nil { // A node's backup has none.
		if err := keys.AddLoginKey(); err != nil {
			return nil, err
		}
	}
	return keys.Under(rings)
}
