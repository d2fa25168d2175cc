// Package backups makes a control-plane node's scheduled backups, and gets each onto another machine.
package backups

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"slipway/internal/agent/host"
	"slipway/internal/backup"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
)

const (
	recordDir = paths.DataDir + "/backups"
	// spoolPath holds a snapshot while it is checked.
	spoolPath = recordDir + "/snapshot.db"
)

// Schedule makes the backups of one node.
type Schedule struct {
	Machine *host.Machine
	// Snapshot streams the data of the node's member.
	Snapshot func(context.Context, io.Writer) error
	// ToState copies a file to the state's bucket. It is nil off EC2.
	ToState func(ctx context.Context, path string, keep int) error
}

func (s Schedule) path(path string) string { return s.Machine.Root.Path(path) }

func (s Schedule) making() attempts { return attempts(s.path(recordDir + "/making.json")) }

func (s Schedule) copying(to place) attempts {
	return attempts(s.path(recordDir + "/copy-" + revision.Hash(to.name) + ".json"))
}

func (s Schedule) dir() backup.Dir {
	return backup.Dir{Path: s.path(paths.BackupDir), Cluster: s.Machine.Identity.Cluster}
}

// newest returns the name of the last backup; "" if there is none. One from a clock that was ahead does not count.
func (s Schedule) newest() (newest string) {
	for _, name := range s.dir().Names() {
		if time.Until(backup.TimeOf(name)) < time.Minute {
			newest = name
		}
	}
	return newest
}

// Run makes a backup if one is due, and copies the last to wherever it is not yet.
func (s Schedule) Run(ctx context.Context, r *revision.Revision) error {
	briefed := labelFile(s.Machine.Root).Value()
	if r.Backup.Every == 0 || briefed.Digest == "" {
		return nil
	}
	// A backup is made once for each Access, and once more whenever the last is too old.
	occasion := s.making().read().Done
	if isOld := time.Since(backup.TimeOf(s.newest())) >= r.Backup.Every; isOld || !strings.HasPrefix(occasion, briefed.Access) {
		occasion = briefed.Access + " after " + revision.Hash(occasion)
	}
	err := s.making().ensure(occasion, time.Now(), func() error { return s.make(ctx, r) })
	if name := s.newest(); name != "" && s.making().read().Done != "" {
		for _, to := range s.places(r) {
			err = errors.Join(err, s.copying(to).ensure(name, time.Now(), func() error {
				ctx, cancel := context.WithTimeout(ctx, time.Hour)
				defer cancel()
				return to.copy(ctx, filepath.Join(s.dir().Path, name))
			}))
		}
	}
	return err
}

func (s Schedule) make(ctx context.Context, r *revision.Revision) error {
	store := s.Machine.Root.Etcd().Value()
	if store == nil {
		return errors.New("its etcd does not answer")
	} else if store.Corrupt {
		return errors.New("its etcd has other data than the other members")
	}
	briefing, found, err := briefingFile(s.Machine.Root).Read()
	if !found {
		return cmp.Or(err, errors.New("its copy of the state is missing"))
	}
	identity := s.Machine.Identity
	made := backup.Backup{Contents: backup.Contents{Cluster: identity.Cluster, UID: identity.ClusterUID, Kubernetes: r.Kubernetes,
		Created: time.Now().UTC(), State: briefing.State, Input: briefing.Input}}
	if made.Keys, err = s.Machine.KeysForBackup(r); err != nil {
		return err
	}
	if made.Snapshot, err = s.checkedSnapshot(ctx, r, store.Size); err != nil {
		return err
	}
	defer made.Close()
	return s.dir().Add(made.FileName(), made.Size, r.Backup.Keep, func(path string) error {
		return made.Write(path, append([]string{briefing.Recipient}, r.Backup.Recipients...))
	})
}

func (s Schedule) checkedSnapshot(ctx context.Context, r *revision.Revision, size int64) (*backup.Snapshot, error) {
	defer os.Remove(s.path(spoolPath))
	spool, err := os.Create(s.path(spoolPath))
	if err != nil {
		return nil, err
	}
	return backup.SpoolIn(spool, func(w io.Writer) error {
		if err := backup.NeedRoom(s.path(recordDir), size); err != nil {
			return err
		}
		if err := s.Snapshot(ctx, w); err != nil {
			return err
		}
		return host.CheckSnapshot(ctx, r, spool.Name())
	})
}

// Observe adds how the backups are.
func (s Schedule) Observe(r *revision.Revision, o *protocol.Observation) {
	briefed := labelFile(s.Machine.Root).Value()
	o.Briefing, o.Briefed, o.LastBackup = briefed.Digest, briefed.Time, backup.TimeOf(s.newest())
	if r.Backup.Every == 0 {
		return
	}
	if cause := s.making().read().Error; cause != "" {
		o.BackupErrors = append(o.BackupErrors, "make a backup: "+cause)
	}
	o.StoredBackup = o.LastBackup
	for _, to := range s.places(r) {
		last := s.copying(to).read()
		if last.Error != "" {
			o.BackupErrors = append(o.BackupErrors, fmt.Sprintf("copy its last backup to %s: %s", to.name, last.Error))
		}
		if stored := backup.TimeOf(last.Done); stored.Before(o.StoredBackup) {
			o.StoredBackup = stored
		}
	}
}

// place is one to which each backup is copied.
type place struct {
	name string
	copy func(ctx context.Context, path string) error
}

func (s Schedule) places(r *revision.Revision) []place {
	// All members write to a bucket.
	keep := r.Backup.Keep * max(len(s.Machine.Root.ControlPlane()), 1)
	places := []place{{"another node", func(ctx context.Context, path string) error { return sendToPeer(ctx, s.Machine, r, path) }}}
	if s.ToState != nil {
		places[0] = place{"S3", func(ctx context.Context, path string) error { return s.ToState(ctx, path, keep) }}
	}
	if r.Backup.To.Address == "" {
		return places
	}
	return append(places, place{r.Backup.To.Address, func(ctx context.Context, path string) error {
		login, err := os.ReadFile(s.path(paths.BackupLogin))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		bucket, err := backup.OpenBucket(ctx, s.Machine.Identity.Cluster, r.Backup.To, login, s.Machine.AWSOptions()...)
		if err != nil {
			return err
		}
		return bucket.Add(ctx, path, keep, labelFile(s.Machine.Root).Value().Created)
	}})
}
