// Package keys holds all that rotates a cluster's keys and encrypts its Secrets: what is read for
// such a plan, which stage comes next, and the executors of the steps that are about keys alone.
package keys

import (
	"errors"
	"maps"
	"path"
	"slices"

	"slipway/internal/cluster/client"
	"slipway/internal/cluster/plan"
	"slipway/internal/config"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/pki"
	"slipway/internal/state"
)

// Keeper holds the keys of one run.
type Keeper struct {
	*client.Client
	Target *config.Target
	// InUse are the keys under the target's Keyring, once Take has run.
	InUse pki.Keys
}

// Take stores every key that the run needs. given may be nil, and else takes the place of the stored keys.
func (k *Keeper) Take(work plan.TakeKeys, given pki.Keys) (err error) {
	var stored pki.Keys
	keys := given
	switch {
	case keys != nil:
	case !k.Exists():
		keys, err = pki.NewKeys()
	default:
		stored, err = k.StoredKeys()
		keys = maps.Clone(stored)
	}
	if err != nil {
		return err
	}
	if given != nil {
		// A step may have made the first since the plan, and backups that are encrypted to it.
		present, _ := k.StoredKeys()
		keys.PreferBackupKeys(present.BackupKeys())
	}
	if err := errors.Join(keys.EnsureEncryptionKey(k.Target.Keyring), keys.EnsureBackupKey()); err != nil {
		return err
	}
	if k.InUse, err = keys.Under(k.Target.Keyring); err != nil {
		return err
	}
	if !maps.EqualFunc(keys, stored, slices.Equal) || work.Anew {
		if err := k.SaveKeys(keys, work.Seal); err != nil {
			return err
		}
	}
	if given != nil {
		k.Reconnect() // They may be from before a rotation.
	}
	orderKey, err := k.InUse.OrderKey(k.Target.Keyring)
	k.SignWith(protocol.SigningKey(orderKey))
	return err
}

// Note writes the public halves into a record, for those who may not read the keys.
func (k *Keeper) Note(record *state.Record) {
	record.CA, record.TokenKey, record.OrderKey = k.InUse[pki.ClusterCA+".crt"], k.InUse["sa.pub"], k.SigningKey().Public()
	record.BackupKey = k.InUse.BackupRecipient()
}

// EndStage drops a key only once the state no longer names it.
func (k *Keeper) EndStage(work plan.RecordKeys) error {
	if err := k.Update(func(record *state.Record) {
		k.Note(record)
		record.Keyring = k.Target.Keyring
		for _, pool := range k.Target.Pools {
			known := record.Pools[pool.Name]
			known.Revision = pool.Revision.ID
			record.Pools[pool.Name] = known
		}
	}); err != nil {
		return err
	}
	keys, err := k.InUse.Settled(work.Kind, k.Target.Keyring)
	if err != nil {
		return err
	}
	return k.SaveKeys(keys, work.Seal)
}

// Rekey returns a boot record with another Revision's keys, and the programs that it had.
func (k *Keeper) Rekey(boot protocol.Boot, r *revision.Revision) protocol.Boot {
	boot.Revision, boot.OrderKey = r.ID, k.SigningKey().Public()
	if r.LoginKeys != nil {
		boot.LoginKey = r.LoginKeys[0]
	}
	if bundle, isRotated := r.File(path.Join(paths.PKIDir, pki.ClusterCA+".crt")); isRotated {
		boot.CA = bundle.Content
	}
	return boot
}
