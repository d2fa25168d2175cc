package agent

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"slipway/internal/agent/etcd"
	"slipway/internal/agent/host"
	"slipway/internal/backup"
	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
)

// WithEtcd calls work with a client of this node's member.
func (a *Agent) WithEtcd(work func(*etcd.Client) error) error {
	client, err := etcd.Connect([]string{a.machine.Identity.Address})
	if err != nil {
		return err
	}
	defer client.Close()
	return work(client)
}

// Snapshot streams this node's copy of etcd.
func (a *Agent) Snapshot(ctx context.Context, w io.Writer) error {
	return a.WithEtcd(func(client *etcd.Client) error { return client.Snapshot(ctx, w) })
}

// backups lists the scheduled backups, the oldest first.
// Other clusters' may share the directory.
func (a *Agent) backups() []string {
	files, _ := filepath.Glob(filepath.Join(paths.BackupDir, "????????T??????Z-"+a.machine.Identity.Cluster+backup.Suffix))
	return files
}

func (a *Agent) lastBackup() time.Time {
	if files := a.backups(); len(files) > 0 {
		if info, err := os.Stat(files[len(files)-1]); err == nil {
			return info.ModTime()
		}
	}
	return time.Time{}
}

func (a *Agent) backUpIfDue(ctx context.Context, r *revision.Revision) error {
	if r.Backup.Every == 0 {
		return nil
	}
	var err error
	if time.Since(a.lastBackup()) >= r.Backup.Every {
		err = a.writeBackup(ctx, r)
	}
	return errors.Join(err, a.copyLastBackup(ctx, r))
}

func (a *Agent) writeBackup(ctx context.Context, r *revision.Revision) (err error) {
	identity := a.machine.Identity
	contents := backup.Contents{Cluster: identity.Cluster, UID: identity.ClusterUID, Kubernetes: r.Kubernetes, Created: time.Now().UTC(), Defaults: r.Backup.Defaults}
	if contents.Keys, err = host.KeysForBackup(r); err != nil {
		return err
	}
	if err := os.MkdirAll(paths.BackupDir, 0o700); err != nil {
		return err
	}
	path := filepath.Join(paths.BackupDir, contents.FileName())
	if err := backup.Write(path, contents, r.Backup.Recipients, func(w io.Writer) error { return a.Snapshot(ctx, w) }); err != nil {
		return err
	}
	// Old ones go only once there is a new one.
	for files := a.backups(); len(files) > r.Backup.Keep; files = files[1:] {
		if err := os.Remove(files[0]); err != nil {
			return err
		}
	}
	return nil
}

// copyLastBackup is for EC2, where the node's disk goes with the instance.
func (a *Agent) copyLastBackup(ctx context.Context, r *revision.Revision) error {
	files := a.backups()
	if a.bootConfig == nil || len(files) == 0 {
		return nil
	}
	path := files[len(files)-1]
	return lastBackupCopy.ensure(path, time.Now(), func() error {
		store, _, err := a.bootConfig.open(ctx)
		if err != nil {
			return err
		}
		return store.KeepBackup(ctx, path, r.Backup.Keep*max(len(host.ControlPlane()), 1))
	})
}
