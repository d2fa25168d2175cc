package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"slipway/internal/backup"
	"slipway/internal/cluster/history"
	"slipway/internal/cluster/live"
	"slipway/internal/cluster/observe"
	"slipway/internal/config/spec"
	"slipway/internal/node/keyring"
	"slipway/internal/node/protocol"
	"slipway/internal/state"
)

var errHosted = errors.New("AWS runs the control plane of EKS, and gives no access to etcd; back objects up with AWS Backup or Velero")

// Backup writes etcd, the keys and the state to a file. The cluster's own key is no recipient, so that the file needs nothing else.
func (c *Cluster) Backup(ctx context.Context, path string, recipients []string) error {
	if c.client.Hosted {
		return errHosted
	}
	seen, err := observe.Nodes(ctx, c.client)
	if err != nil {
		return err
	}
	contents, err := c.client.Contents()
	if err != nil {
		return err
	}
	recipients = slices.Concat(recipients, c.client.Applied().BackupRecipients())
	made, err := c.client.Snapshot(ctx, seen.Nodes, contents, filepath.Dir(path))
	if err == nil {
		defer made.Close()
		c.client.Progress(c.Name(), "writing a backup")
		err = made.Write(path, recipients)
	}
	if err != nil {
		c.client.Done(c.Name(), "")
		return fmt.Errorf("no backup was written to %s, which stays as it was: %w", path, err)
	}
	if recipients == nil {
		path += ", with its keys and Secrets unencrypted"
	}
	c.client.Done(c.Name(), "backed up to "+path)
	return nil
}

// BackupKeys returns the private keys that open the cluster's backups, as a file for age.
func (c *Cluster) BackupKeys() ([]byte, error) {
	if c.client.Hosted {
		return nil, errHosted
	}
	keys, err := c.client.StoredKeys()
	if err == nil && keys.BackupKeys() == nil {
		err = errors.New("the cluster has no key for backups yet; slipway apply makes one")
	}
	return keys.BackupKeys(), err
}

// RotateBackupKey has new backups encrypted to another key. The earlier ones stay, for the backups that there are.
func (c *Cluster) RotateBackupKey(ctx context.Context) error {
	if _, err := c.BackupKeys(); err != nil {
		return err
	}
	seen, err := c.look(ctx, state.Rotation)
	if err != nil {
		return err
	}
	return c.recorded(ctx, history.NewPlainRun(c.client, "rotate backup", "a new key for backups"), true, func() error {
		keys, err := c.client.StoredKeys()
		if err = cmp.Or(err, keys.RotateBackupKey()); err != nil {
			return err
		}
		if err := c.client.SaveKeys(keys, seen.Record.Seal); err != nil {
			return err
		}
		if err := c.client.Update(func(record *state.Record) { record.BackupKey = keys.BackupRecipient() }); err != nil {
			return err
		}
		err = c.client.Brief(ctx, seen.Nodes)
		for _, n := range seen.Nodes.Where(func(n live.Node) bool { return n.IsControlPlane() && n.IsSilent() }) {
			err = errors.Join(err, fmt.Errorf("x %s is unreachable, and uses the old key until the next apply: %w", n.Name, n.Cause))
		}
		return err
	})
}

// ScheduledBackupKey names the key that scheduled backups are under; "" if there are none.
func (c *Cluster) ScheduledBackupKey() string {
	var applied spec.ClusterSpec
	record := c.client.Record()
	if json.Unmarshal(record.Spec, &applied) != nil || applied.BackupSchedule().Every == 0 {
		return ""
	}
	return record.BackupKey
}

// Verify starts a throw-away control plane from a backup, on one of the cluster's control-plane nodes.
func (c *Cluster) Verify(ctx context.Context, b *backup.Backup) (census protocol.Census, err error) {
	if b.UID != c.client.Record().UID {
		return census, errors.New("it is of another cluster")
	}
	request := protocol.Verification{Size: b.Size}
	rings, err := b.Keys.Keyring()
	if rings.Has(keyring.Encryption) {
		request.Encryption, err = rings[keyring.Encryption].EncryptionConfig(func(entry string) ([]byte, error) {
			if b.Keys[entry] == nil {
				return nil, errors.New("it lacks the key " + entry)
			}
			return b.Keys[entry], nil
		})
	}
	if err != nil {
		return census, err
	}
	seen, err := observe.Nodes(ctx, c.client)
	if err != nil {
		return census, err
	}
	members := seen.Nodes.ControlPlane()
	if len(members) == 0 {
		return census, errors.New("no control-plane node answers that could start it")
	}
	// A member that does not lead has the most to spare.
	best, _ := seen.Etcd.Best()
	n := members[max(slices.IndexFunc(members, func(n live.Node) bool {
		return slices.ContainsFunc(best.Members, func(m protocol.Member) bool { return m.Address == n.Address && !m.Leader })
	}), 0)]
	c.client.Progress(n.Name, "starting a throw-away etcd and API server")
	defer c.client.Done(n.Name, "")
	return c.client.Agent(n.Machine).Verify(ctx, request, b.Reader())
}

// keepSnapshot is for a control plane in a cloud, whose machines are about to stop.
func (c *Cluster) keepSnapshot(ctx context.Context) {
	if stacks := c.client.Backend.Stacks; stacks == nil || stacks.Stopped() || c.client.Hosted || !c.client.Record().Founded {
		return
	}
	seen, err := observe.Nodes(ctx, c.client)
	if err == nil {
		_, _, err = c.client.KeepNew(ctx, seen.Nodes)
	}
	if err != nil {
		c.client.Warn(err.Error())
	}
}
