package state

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"filippo.io/age"

	"slipway/internal/aws/awsname"
	"slipway/internal/backup"
	"slipway/internal/seal"
)

const (
	// keySuffix follows the name of a deleted cluster's last backup, for the file with its key. Slipway never removes either.
	keySuffix = ".key"
	// mostSnapshots is how many of the others stay.
	mostSnapshots = 24
)

// backupDirs are where the CLI, and on aws the control plane, keep backups.
var backupDirs = []string{snapshotDir, awsname.BackupDir}

// Backups lists those that lie with the state, or stayed when that was removed.
func (s Store) Backups() (copies []backup.Copy, err error) {
	for _, dir := range backupDirs {
		sizes, err := s.sizes(dir)
		if err != nil {
			return nil, err
		}
		for name, size := range sizes {
			if backup.ClusterOf(name) != "" {
				copies = append(copies, backup.Copy{Name: name, Size: size, Place: s.child(dir).String(),
					Open: func(ctx context.Context) (io.ReadCloser, error) { return s.open(ctx, path.Join(dir, name)) }})
			}
		}
	}
	return copies, nil
}

// KeepSnapshot stores the backup that write makes, and says where. The oldest then give way. The caller holds the lock.
func (s Store) KeepSnapshot(name string, write func(path string) error) (where string, err error) {
	where = s.child(snapshotDir).child(name).String()
	if err := s.put(path.Join(snapshotDir, name), write); err != nil {
		return where, err
	}
	return where, s.purgeBackups(snapshotDir, mostSnapshots, name)
}

// purgeBackups spares the newest few, the named one, a deleted cluster's, and what a user keeps beside them.
func (s Store) purgeBackups(dir string, newest int, spared string) error {
	sizes, err := s.sizes(dir)
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(sizes)), func(name string) bool {
		_, hasKey := sizes[name+keySuffix]
		return backup.ClusterOf(name) == "" || hasKey
	})
	old := names[:max(len(names)-newest, 0)]
	if err != nil || len(old) == 0 {
		return err
	}
	return s.purge(dir, func(name string) bool { return name != spared && slices.Contains(old, name) })
}

// KeepKey stores the keys of a snapshot beside it, encrypted if to names any key. The two then outlast Remove.
func (s Store) KeepKey(ctx context.Context, snapshot string, keys []byte, to seal.To) error {
	if !to.IsZero() {
		sealed, err := to.Seal(ctx, keys)
		if err != nil {
			return err
		}
		keys = []byte(sealed)
	}
	return s.write(path.Join(snapshotDir, snapshot+keySuffix), keys)
}

// KeptKeys returns what KeepKey has stored, as far as it can be opened.
func (s Store) KeptKeys(ctx context.Context) (identities []age.Identity, err error) {
	sizes, err := s.sizes(snapshotDir)
	for name := range sizes {
		if snapshot, isKey := strings.CutSuffix(name, keySuffix); !isKey || backup.ClusterOf(snapshot) == "" {
			continue
		}
		text, readErr := s.read(path.Join(snapshotDir, name))
		kept, parseErr := seal.ParseIdentities(ctx, s.child(snapshotDir).child(name).String(), text)
		identities, err = append(identities, kept...), errors.Join(err, cmp.Or(readErr, parseErr))
	}
	return identities, err
}

// Remove deletes what Slipway stored, but for each backup that has its key beside it.
func (s Store) Remove() error {
	for _, dir := range backupDirs {
		if err := s.purgeBackups(dir, 0, ""); err != nil {
			return err
		}
	}
	if err := s.purge(inputDir, isInputFile); err != nil {
		return err
	}
	return s.remove()
}
