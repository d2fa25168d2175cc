// Package backups makes a control-plane node's scheduled backups, and gets each onto another machine.
package backups

import (
	"cmp"
	"context"
	"encoding/json"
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
	"slipway/internal/sys/atomicfile"
)

const (
	recordDir    = paths.DataDir + "/backups"
	briefingPath = recordDir + "/briefing.json"
	// labelPath holds what each look needs of the briefing, which may be large.
	labelPath = recordDir + "/label.json"
	// spoolPath holds a snapshot while it is checked.
	spoolPath = recordDir + "/snapshot.db"

	making attempts = recordDir + "/making.json"
)

type label struct {
	Digest, Access string
	Time, Created  time.Time
}

// Brief stores what the CLI tells a control-plane node.
func Brief(briefing protocol.Briefing) error {
	if err := os.MkdirAll(recordDir, 0o700); err != nil {
		return err
	}
	whole, _ := json.Marshal(briefing) // Plain data.
	short, _ := json.Marshal(label{Digest: briefing.Digest(), Access: briefing.Access, Time: time.Now(), Created: briefing.Created})
	if err := atomicfile.Write(briefingPath, whole, 0o600); err != nil {
		return err
	}
	return atomicfile.Write(labelPath, short, 0o600)
}

func readLabel() (l label) {
	data, _ := os.ReadFile(labelPath) // The CLI briefs a node again that has none.
	_ = json.Unmarshal(data, &l)
	return l
}

// Schedule is that of one node.
type Schedule struct {
	Machine *host.Machine
	// Snapshot streams the data of the node's member.
	Snapshot func(context.Context, io.Writer) error
	// Store says how that is; nil if it does not answer.
	Store func() *protocol.Store
	// ToState copies a file to the state's bucket. It is nil off EC2.
	ToState func(ctx context.Context, path string, keep int) error
}

func (s Schedule) dir() backup.Dir {
	return backup.Dir{Path: paths.BackupDir, Cluster: s.Machine.Identity.Cluster}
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
	briefed := readLabel()
	if r.Backup.Every == 0 || briefed.Digest == "" {
		return nil
	}
	// A backup is made once for each Access, and once more whenever the last is too old.
	occasion := making.read().Done
	if isOld := time.Since(backup.TimeOf(s.newest())) >= r.Backup.Every; isOld || !strings.HasPrefix(occasion, briefed.Access) {
		occasion = briefed.Access + " after " + revision.Hash(occasion)
	}
	err := making.ensure(occasion, time.Now(), func() error { return s.make(ctx, r) })
	if name := s.newest(); name != "" && making.read().Done != "" {
		for _, to := range s.places(r) {
			err = errors.Join(err, to.attempts().ensure(name, time.Now(), func() error {
				ctx, cancel := context.WithTimeout(ctx, time.Hour)
				defer cancel()
				return to.copy(ctx, filepath.Join(paths.BackupDir, name))
			}))
		}
	}
	return err
}

func (s Schedule) make(ctx context.Context, r *revision.Revision) error {
	store := s.Store()
	if store == nil {
		return errors.New("its etcd does not answer")
	} else if store.Corrupt {
		return errors.New("its etcd has other data than the other members")
	}
	var briefing protocol.Briefing
	data, err := os.ReadFile(briefingPath)
	if err = cmp.Or(err, json.Unmarshal(data, &briefing)); err != nil {
		return err
	}
	identity := s.Machine.Identity
	made := backup.Backup{Contents: backup.Contents{Cluster: identity.Cluster, UID: identity.ClusterUID, Kubernetes: r.Kubernetes,
		Created: time.Now().UTC(), State: briefing.State, Input: briefing.Input}}
	if made.Keys, err = host.KeysForBackup(r); err != nil {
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
	defer os.Remove(spoolPath)
	spool, err := os.Create(spoolPath)
	if err != nil {
		return nil, err
	}
	return backup.SpoolIn(spool, func(w io.Writer) error {
		if err := backup.NeedRoom(recordDir, size); err != nil {
			return err
		}
		if err := s.Snapshot(ctx, w); err != nil {
			return err
		}
		return host.CheckSnapshot(ctx, r, spoolPath)
	})
}

// Observe adds how the backups are.
func (s Schedule) Observe(r *revision.Revision, o *protocol.Observation) {
	briefed := readLabel()
	o.Briefing, o.Briefed, o.LastBackup = briefed.Digest, briefed.Time, backup.TimeOf(s.newest())
	if r.Backup.Every == 0 {
		return
	}
	if cause := making.read().Error; cause != "" {
		o.BackupErrors = append(o.BackupErrors, "make a backup: "+cause)
	}
	o.StoredBackup = o.LastBackup
	for _, to := range s.places(r) {
		last := to.attempts().read()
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

func (p place) attempts() attempts {
	return attempts(filepath.Join(recordDir, "copy-"+revision.Hash(p.name)+".json"))
}

func (s Schedule) places(r *revision.Revision) []place {
	// All members write to a bucket.
	keep := r.Backup.Keep * max(len(host.ControlPlane()), 1)
	places := []place{{"another node", func(ctx context.Context, path string) error { return sendToPeer(ctx, s.Machine.Identity.Name, r, path) }}}
	if s.ToState != nil {
		places[0] = place{"S3", func(ctx context.Context, path string) error { return s.ToState(ctx, path, keep) }}
	}
	if r.Backup.To.Address == "" {
		return places
	}
	return append(places, place{r.Backup.To.Address, func(ctx context.Context, path string) error {
		login, err := os.ReadFile(paths.BackupLogin)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		bucket, err := backup.OpenBucket(ctx, s.Machine.Identity.Cluster, r.Backup.To, login, s.Machine.AWSOptions()...)
		if err != nil {
			return err
		}
		return bucket.Add(ctx, path, keep, readLabel().Created)
	}})
}
