// Package state keeps what Slipway must remember of a cluster: its keys, what
// was last applied, and a lock.
package state

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"slipway/internal/atomicfile"
	"slipway/internal/backup"
	"slipway/internal/kube"
	"slipway/internal/pki"
	"slipway/internal/revision"
	"slipway/internal/versions"
)

// Format is the version of the stored state.
const Format = 1

// Record is all of a cluster's state but its keys.
type Record struct {
	Format  int    `json:"format"`
	Slipway string `json:"slipway"`
	Name    string `json:"name"`
	UID     string `json:"uid"`
	// DigestKey keys the digests that stand for secrets in Revisions.
	DigestKey  string              `json:"digestKey"`
	Kubernetes versions.Kubernetes `json:"kubernetes"`
	// Spec is the last spec that apply began with. It holds no secret value.
	Spec json.RawMessage `json:"spec"`
	// Provider is what the provider chose, such as addresses.
	Provider json.RawMessage `json:"provider,omitempty"`
	// Founder is the node that was told to start the cluster, and Founded
	// whether it has. After that no node ever starts an etcd of its own.
	Founder string `json:"founder,omitempty"`
	Founded bool   `json:"founded,omitempty"`
	// CoreAddons is the digest of the DNS and proxy settings in force.
	CoreAddons string `json:"coreAddons,omitempty"`
	// Objects are those that Slipway created, and so may prune.
	Objects []Object `json:"objects,omitempty"`
	// AWSAuth lists the ARNs whose entries in the aws-auth ConfigMap are Slipway's.
	AWSAuth []string `json:"awsAuth,omitempty"`
	// Pools is what the last apply that ended well made of each pool.
	Pools map[string]Pool `json:"pools,omitempty"`
	// Unfinished is set from when an apply adds nodes until it has ended well.
	Unfinished bool `json:"unfinished,omitempty"`
	// Restoring keeps an apply from taking an interrupted restore for a new cluster.
	Restoring bool `json:"restoring,omitempty"`
}

// Pool is what it takes to replace a node without the spec. The Revision
// itself, which holds secrets, is in the cluster.
type Pool struct {
	Revision     string        `json:"revision"`
	UserData     []byte        `json:"userData,omitempty"`
	DrainTimeout time.Duration `json:"drainTimeout"`
	Marks        kube.Marks    `json:"marks"`
}

// Object names a Kubernetes object that an add-on brought.
type Object struct {
	Addon      string `json:"addon"`
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

// NewRecord starts the state of a cluster that does not exist yet.
func NewRecord(name string) *Record {
	return &Record{Name: name, UID: revision.Hash(rand.Text()), DigestKey: rand.Text()}
}

// ErrNotFound says that there is no state for a cluster.
var ErrNotFound = errors.New("no such cluster")

// Store is the folder that holds one cluster's state.
type Store struct{ Dir string }

// Home returns the default directory of all state.
func Home() (string, error) {
	if home := os.Getenv("SLIPWAY_HOME"); home != "" {
		return filepath.Abs(home)
	}
	if base := os.Getenv("XDG_STATE_HOME"); base != "" {
		return filepath.Join(base, "slipway"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", errors.New("there is no home directory to keep state in; set SLIPWAY_HOME")
	}
	return filepath.Join(home, ".local", "state", "slipway"), nil
}

// List returns the stores of the clusters under a directory.
func List(home string) ([]Store, error) {
	entries, err := os.ReadDir(home)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var stores []Store
	for _, entry := range entries {
		store := Store{filepath.Join(home, entry.Name())}
		if _, err := os.Stat(store.path(recordFile)); err == nil {
			stores = append(stores, store)
		}
	}
	return stores, nil
}

const (
	recordFile  = "state.json"
	keysFile    = "keys.json"
	lockFile    = "lock"
	snapshotDir = "snapshots"
)

func (s Store) path(name string) string { return filepath.Join(s.Dir, name) }

// Load reads the record. It refuses one that a later release wrote.
func (s Store) Load() (*Record, error) {
	data, err := os.ReadFile(s.path(recordFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: there is no state in %s; check the name, --state and SLIPWAY_HOME", ErrNotFound, s.Dir)
	} else if err != nil {
		return nil, err
	}
	return ParseRecord(s.path(recordFile), data)
}

// ParseRecord reads a stored record; source names it in errors.
func ParseRecord(source string, data []byte) (*Record, error) {
	return parseRecord(source, data, versions.Slipway())
}

func parseRecord(source string, data []byte, release string) (*Record, error) {
	var record Record
	if err := decode(source, data, &record); err != nil {
		return nil, err
	}
	if versions.IsOlder(release, record.Slipway) {
		return nil, fmt.Errorf("%s was written by Slipway %s, but this is %s; use a newer Slipway", source, record.Slipway, release)
	}
	return &record, nil
}

// decode checks the format first, as a later one may not fit the target at all.
func decode(source string, data []byte, target any) error {
	var header struct{ Format int }
	if err := json.Unmarshal(data, &header); err != nil {
		return fmt.Errorf("%s is damaged: %w", source, err)
	}
	if err := revision.CheckFormat(source, header.Format, Format); err != nil {
		return err
	}
	if err := json.Unmarshal(data, target); err != nil {
		return fmt.Errorf("%s is damaged: %w", source, err)
	}
	return nil
}

// Save replaces the record. The caller holds the lock.
func (s Store) Save(record *Record) error {
	record.Format, record.Slipway = Format, versions.Slipway()
	return s.write(recordFile, record)
}

func (s Store) write(name string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	if err := atomicfile.Write(s.path(name), append(data, '\n'), 0o600); err != nil {
		return fmt.Errorf("cannot write the state, which stays as it was: %w", err)
	}
	return nil
}

type storedKeys struct {
	Format int      `json:"format"`
	Files  pki.Keys `json:"files"`
}

// Keys reads the cluster's authorities.
func (s Store) Keys() (pki.Keys, error) {
	data, err := os.ReadFile(s.path(keysFile))
	if err != nil {
		return nil, fmt.Errorf("cannot read the cluster's keys: %w", err)
	}
	var stored storedKeys
	err = decode(s.path(keysFile), data, &stored)
	return stored.Files, err
}

// SaveKeys stores the cluster's authorities.
func (s Store) SaveKeys(keys pki.Keys) error { return s.write(keysFile, storedKeys{Format, keys}) }

// SnapshotPath returns where a snapshot of that name is kept.
func (s Store) SnapshotPath(name string) (string, error) {
	return filepath.Join(s.path(snapshotDir), name), os.MkdirAll(s.path(snapshotDir), 0o700)
}

// Remove deletes what Slipway stored, and the folder if nothing else is in it.
func (s Store) Remove() error {
	atomicfile.Sweep(s.Dir)
	atomicfile.Sweep(s.path(snapshotDir))
	var names []string
	snapshots, _ := os.ReadDir(s.path(snapshotDir)) // There may be none.
	for _, snapshot := range snapshots {
		if strings.HasSuffix(snapshot.Name(), backup.Suffix) {
			names = append(names, filepath.Join(snapshotDir, snapshot.Name()))
		}
	}
	for _, name := range append(names, recordFile, keysFile, lockFile) {
		if err := os.RemoveAll(s.path(name)); err != nil {
			return err
		}
	}
	_ = syscall.Rmdir(s.path(snapshotDir))
	_ = os.Remove(s.Dir)
	return nil
}
