package clustertest

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"

	"slipway/internal/cluster/plan"
	"slipway/internal/pki"
	"slipway/internal/seal"
	"slipway/internal/state"
)

// store implements client.Store.
type store struct{ *World }

func (store) String() string { return "memory" }

func (s store) Load() (*state.Record, error) {
	return read(context.Background(), s.World, "load the state", func() (*state.Record, error) {
		if s.record == nil {
			return nil, state.ErrNotFound
		}
		return state.ParseRecord("the state", s.record)
	})
}

func (s store) Save(record *state.Record) error {
	return s.call(context.Background(), "save the state", true, func() (err error) {
		record.Format = state.Format
		s.record, err = json.Marshal(record)
		return err
	})
}

func (s store) Keys() (pki.Keys, error) {
	return read(context.Background(), s.World, "load the keys", func() (pki.Keys, error) {
		if s.keys == nil || s.command.NoKeys {
			return nil, errors.New("cannot read the cluster's keys")
		}
		return maps.Clone(s.keys), nil
	})
}

func (s store) SaveKeys(keys pki.Keys, to seal.To) error {
	return s.call(context.Background(), "save the keys", true, func() error {
		s.keys, s.sealedTo = maps.Clone(keys), to
		return nil
	})
}

func (s store) KeepSnapshot(name string, write func(path string) error) (string, error) {
	dir, err := os.MkdirTemp("", "snapshot")
	if err != nil {
		return name, err
	}
	defer os.RemoveAll(dir)
	if err := write(filepath.Join(dir, name)); err != nil {
		return name, err
	}
	return name, s.call(context.Background(), "keep a snapshot", true, func() error {
		s.demand(s.command.plan, "a snapshot", func(step plan.Step) bool { return hasLine(step, "snapshot of etcd") })
		return nil
	})
}

func (s store) Remove() (string, error) {
	return "", s.call(context.Background(), "remove the state", true, func() error {
		s.record, s.keys = nil, nil
		return nil
	})
}
