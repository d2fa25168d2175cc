package cluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"slipway/internal/cluster/client"
	"slipway/internal/cluster/history"
	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/state"
)

// History returns a cluster's. It needs only the state.
func History(store client.Store) (history.Entries, error) {
	if _, err := store.Load(); err != nil {
		return nil, err
	}
	return history.Read(store)
}

// AppliedSpec returns, as YAML, the spec of the last apply that ended well. It needs only the state.
func AppliedSpec(store client.Store) ([]byte, error) {
	record, err := store.Load()
	if err != nil {
		return nil, err
	}
	if record.Input != "" {
		// A state that was copied without its inputs still has the spec.
		if text, err := printInput(store, record.Input); !errors.Is(err, fs.ErrNotExist) {
			return text, err
		}
	}
	return printStored(store, record)
}

// SpecOf is AppliedSpec for an entry of the history.
func SpecOf(store client.Store, number int) ([]byte, error) {
	entries, err := History(store)
	if err != nil {
		return nil, err
	}
	entry, err := entries.Find(number)
	if err != nil {
		return nil, err
	}
	if entry.Input == "" {
		return nil, fmt.Errorf("entry %d is of slipway %s, which takes no spec", number, entry.Command)
	}
	return printInput(store, entry.Input)
}

func printInput(store client.Store, id string) ([]byte, error) {
	_, input, err := reload(store, id, nil, &problem.List{})
	if input == nil {
		return nil, err
	}
	return input.Print() // What a later release finds wrong with it is no reason to keep it from its owner.
}

func printStored(store client.Store, record *state.Record) ([]byte, error) {
	var stored spec.ClusterSpec
	if err := json.Unmarshal(record.Spec, &stored); err != nil {
		return nil, fmt.Errorf("the state in %s is damaged: %w", store, err)
	}
	text, err := spec.PrintStored(record.Name, &stored)
	return append([]byte("# As the state holds it: with defaults filled in, and without Snippets. The next apply records it as written.\n"), text...), err
}
