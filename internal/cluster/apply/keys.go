package apply

import (
	"maps"
	"slices"

	"slipway/internal/cluster/plan"
	"slipway/internal/node/protocol"
	"slipway/internal/pki"
	"slipway/internal/seal"
	"slipway/internal/state"
)

// seal returns what the keys are to be encrypted to.
func (r *run) seal() seal.To {
	for _, step := range r.Plan.Steps {
		if work, ok := step.Work.(plan.SealKeys); ok {
			return work.To
		}
	}
	return r.Record().Seal
}

// takeKeys stores every key that the run needs, before any node gets one.
func (r *run) takeKeys() (err error) {
	var stored pki.Keys
	keys := r.NewKeys
	switch {
	case keys != nil:
	case !r.Exists():
		keys, err = pki.NewKeys()
	default:
		stored, err = r.StoredKeys()
		keys = maps.Clone(stored)
	}
	if err != nil {
		return err
	}
	if err := keys.EnsureEncryptionKey(r.Target.Keyring); err != nil {
		return err
	}
	if r.keys, err = keys.Under(r.Target.Keyring); err != nil {
		return err
	}
	if !maps.EqualFunc(keys, stored, slices.Equal) || plan.Has[plan.SealKeys](r.Plan) {
		if err := r.SaveKeys(keys, r.seal()); err != nil {
			return err
		}
	}
	if r.Backup != nil {
		r.Reconnect() // The backup may be from before a rotation.
	}
	orderKey, err := r.keys.OrderKey(r.Target.Keyring)
	r.SignWith(protocol.SigningKey(orderKey))
	return err
}

// recordKeys drops a key only once the state no longer names it.
func (r *run) recordKeys(work plan.RecordKeys) error {
	if err := r.Update(func(record *state.Record) {
		record.Keyring, record.CA, record.TokenKey = r.Target.Keyring, r.keys[pki.ClusterCA+".crt"], r.keys["sa.pub"]
		record.OrderKey = r.SigningKey().Public()
		for _, pool := range r.Target.Pools {
			known := record.Pools[pool.Name]
			known.Revision = pool.Revision.ID
			record.Pools[pool.Name] = known
		}
	}); err != nil {
		return err
	}
	keys, err := r.keys.Settled(work.Kind, r.Target.Keyring)
	if err != nil {
		return err
	}
	return r.SaveKeys(keys, r.seal())
}
