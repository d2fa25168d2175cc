package clustertest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"slices"

	"filippo.io/age"

	"slipway/internal/backup"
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
	content, err := written(write)
	if err != nil {
		return name, err
	}
	return name, s.call(context.Background(), "keep a snapshot", true, func() error {
		if !s.command.Delete {
			s.demand(s.command.plan, "a snapshot", func(step plan.Step) bool {
				return hasLine(step, "snapshot of etcd") || hasLine(step, "copy of the backup")
			})
		}
		if !bytes.HasPrefix(content, []byte("age-encryption.org/")) {
			s.violate("%s is not encrypted", name)
		}
		s.backups[fileOn{path: name}] = content
		return nil
	})
}

func (s store) Backups() ([]backup.Copy, error) {
	return read(context.Background(), s.World, "list the backups", func() (copies []backup.Copy, _ error) {
		for file, content := range s.backups {
			if file.address == "" {
				copies = append(copies, backup.Copy{Name: file.path, Place: "memory",
					Open: func(context.Context) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }})
			}
		}
		return copies, nil
	})
}

func (s store) KeepKey(ctx context.Context, snapshot string, keys []byte, _ seal.To) error {
	return s.call(ctx, "keep a key", true, func() error {
		s.keptKeys[snapshot] = keys
		return nil
	})
}

func (s store) KeptKeys(ctx context.Context) ([]age.Identity, error) {
	return read(ctx, s.World, "load the kept keys", func() (identities []age.Identity, _ error) {
		for name, keys := range s.keptKeys {
			identities = append(identities, must(seal.ParseIdentities(ctx, name, keys))...)
		}
		return identities, nil
	})
}

func (store) Paths() map[string]string        { return nil }
func (store) RememberPaths(map[string]string) {}

func (s store) Remove() error {
	return s.call(context.Background(), "remove the state", true, func() error {
		s.record, s.keys, s.history, s.inputs = nil, nil, nil, map[string][]byte{}
		maps.DeleteFunc(s.backups, func(file fileOn, _ []byte) bool { return file.address == "" && s.keptKeys[file.path] == nil })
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
