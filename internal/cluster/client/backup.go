package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"time"

	"slipway/internal/backup"
	"slipway/internal/cluster/live"
	"slipway/internal/cluster/rollout"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
)

// Contents returns all of a backup of the cluster as it is now, but the snapshot and the version.
func (c *Client) Contents() (contents backup.Contents, err error) {
	contents = backup.Contents{Cluster: c.Name, UID: c.Record().UID}
	if contents.Keys, err = c.Keys(); err != nil {
		return contents, err
	}
	contents.State, contents.Input, err = c.papers()
	return contents, err
}

// papers returns the state, and the recording that it names.
func (c *Client) papers() (state json.RawMessage, input []byte, err error) {
	record := c.Record()
	if state, err = json.Marshal(record); err != nil || record.Input == "" {
		return state, nil, err
	}
	// A state may have been copied without its inputs.
	if input, err = c.Store.Input(record.Input); errors.Is(err, fs.ErrNotExist) {
		return state, nil, nil
	}
	return state, input, err
}

// Snapshot completes a backup with the data of a member that has a quorum. It needs the room for that in dir. The caller closes it.
func (c *Client) Snapshot(ctx context.Context, nodes live.Nodes, contents backup.Contents, dir string) (*backup.Backup, error) {
	etcd, err := c.Etcd(ctx, nodes.ControlPlane().Where(func(n live.Node) bool { return !n.IsCorrupt() }))
	if err != nil {
		return nil, fmt.Errorf("cannot take a snapshot: %w", err)
	}
	c.Progress(c.Name, "taking a snapshot")
	defer c.Done(c.Name, "")
	contents.Kubernetes, contents.Created = etcd.Node.Seen.Revision.Kubernetes, time.Now().UTC()
	snapshot, err := backup.Spool(dir, func(w io.Writer) error { return c.Agent(etcd.Node.Machine).Snapshot(ctx, w) })
	if err != nil {
		return nil, fmt.Errorf("cannot take a snapshot: %w", err)
	}
	return &backup.Backup{Contents: contents, Snapshot: snapshot}, nil
}

// BackupKey returns the public half of the cluster's key for backups. It makes one for a cluster of 0.1 or 0.2. The caller holds the lock.
func (c *Client) BackupKey() (string, error) {
	keys, err := c.StoredKeys()
	if err != nil || keys.BackupRecipient() != "" {
		return keys.BackupRecipient(), err
	}
	if err := keys.EnsureBackupKey(); err != nil {
		return "", err
	}
	return keys.BackupRecipient(), c.SaveKeys(keys, c.Record().Seal)
}

// Keep stores a backup with the state, encrypted to a key and to the spec's recipients. It says where.
func (c *Client) Keep(b *backup.Backup, name, key string) (string, error) {
	c.Progress(c.Name, "writing a backup")
	where, err := c.Store.KeepSnapshot(name, func(path string) error { return b.Write(path, append([]string{key}, c.applied.BackupRecipients()...)) })
	if err != nil {
		c.Done(c.Name, "")
		return "", fmt.Errorf("no backup was written to %s: %w", where, err)
	}
	c.Done(c.Name, "backed up to "+where)
	return where, nil
}

// KeepNew is Keep for a backup of the cluster as it is now.
func (c *Client) KeepNew(ctx context.Context, nodes live.Nodes) (name, where string, err error) {
	key, err := c.BackupKey()
	if err != nil {
		return "", "", err
	}
	contents, err := c.Contents()
	if err != nil {
		return "", "", err
	}
	made, err := c.Snapshot(ctx, nodes, contents, "")
	if err != nil {
		return "", "", err
	}
	defer made.Close()
	where, err = c.Keep(made, made.FileName(), key)
	return made.FileName(), where, err
}

// Brief gives the present state to the control-plane nodes that lack it, for their backups.
func (c *Client) Brief(ctx context.Context, nodes live.Nodes) error {
	record := c.Record()
	briefing := protocol.Briefing{Recipient: record.BackupKey, Created: record.Created,
		Access: revision.Hash([]any{record.BackupKey, record.Keyring, record.Revoked})}
	briefing.State, _ = json.Marshal(record) // It is stored as JSON.
	behind := slices.DeleteFunc(nodes.ControlPlane(), func(n live.Node) bool { return n.Seen.Briefing == briefing.Digest() })
	if len(behind) == 0 || briefing.Recipient == "" {
		return nil
	}
	var err error
	if briefing.State, briefing.Input, err = c.papers(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return errors.Join(rollout.Map(behind, func(n live.Node) error {
		if err := c.Agent(n.Machine).Brief(ctx, briefing); err != nil {
			return fmt.Errorf("the backups of %s lack the present state until the next apply: %w", n.Name, err)
		}
		return nil
	})...)
}
