package clustertest

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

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
		s.record, s.keys, s.history, s.inputs = nil, nil, nil, map[string][]byte{}
		return nil
	})
}

func (store) Holder() string { return "" }

func (s store) History() (state.History, error) {
	return read(context.Background(), s.World, "load the history", func() (history state.History, err error) {
		if s.history != nil {
			err = json.Unmarshal(s.history, &history)
		}
		return history, err
	})
}

func (s store) SaveHistory(history state.History) error {
	return s.call(context.Background(), "save the history", true, func() (err error) {
		if s.record == nil {
			s.violate("a history was stored for a cluster with no state")
		}
		s.history, err = json.Marshal(history)
		return err
	})
}

func (s store) Input(id string) ([]byte, error) {
	return read(context.Background(), s.World, "load an input", func() ([]byte, error) {
		if s.inputs[id] == nil {
			return nil, fs.ErrNotExist
		}
		return s.inputs[id], nil
	})
}

func (s store) SaveInput(id string, data []byte) error {
	return s.call(context.Background(), "save an input", true, func() error {
		s.inputs[id] = data
		return nil
	})
}

func (s store) PruneInputs(keep []string) error {
	return s.call(context.Background(), "prune the inputs", true, func() error {
		maps.DeleteFunc(s.inputs, func(id string, _ []byte) bool { return !slices.Contains(keep, id) })
		return nil
	})
}

// History returns the entries as they are stored.
func (w *World) History() []state.Entry {
	var history state.History
	w.do(func() { _ = json.Unmarshal(w.history, &history) })
	return history.Entries
}
