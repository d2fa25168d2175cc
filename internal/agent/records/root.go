// Package records keeps what the agent knows of its node. Each record is a small file.
package records

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"slipway/internal/sys/atomicfile"
)

// Root is the directory at which a node's paths start. It is / on a node, and a temporary directory in a test.
type Root string

// Path returns where a path of the node lies.
func (r Root) Path(path string) string { return filepath.Join(string(r), path) }

// Has reports whether there is a file or a directory at a path of the node.
func (r Root) Has(path string) bool {
	_, err := os.Stat(r.Path(path))
	return err == nil
}

// WriteFile replaces a file of the node atomically, and makes its directory.
func (r Root) WriteFile(path string, data []byte, mode fs.FileMode) error {
	return writeFile(r.Path(path), data, mode)
}

func writeFile(path string, data []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return atomicfile.Write(path, data, mode)
}

// File is the path of a record that holds a T as JSON.
type File[T any] string

// Read returns found as false if there is no such record.
func (f File[T]) Read() (value T, found bool, err error) {
	data, err := os.ReadFile(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return value, false, nil
	} else if err != nil {
		return value, false, err
	}
	if err := json.Unmarshal(data, &value); err != nil {
		return *new(T), false, fmt.Errorf("%s is damaged: %w", string(f), err)
	}
	return value, true, nil
}

// Value returns the zero value for a record that is missing or damaged.
func (f File[T]) Value() T {
	value, _, _ := f.Read()
	return value
}

// Write replaces the record atomically. Only root can read it.
func (f File[T]) Write(value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return writeFile(string(f), data, 0o600)
}

// Remove succeeds if there is no such record.
func (f File[T]) Remove() error { return atomicfile.Remove(string(f)) }
