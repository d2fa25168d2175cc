package client

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"slipway/internal/backup"
	"slipway/internal/cluster/live"
)

// Keeper stores the file that write makes, and says where.
type Keeper func(name string, write func(path string) error) (string, error)

// BackUp takes a snapshot of etcd on one of the nodes, and hands it to keep with the keys and the state.
func (c *Client) BackUp(ctx context.Context, nodes live.Nodes, recipients []string, keep Keeper) error {
	etcd, err := c.Etcd(ctx, nodes.ControlPlane())
	if err != nil {
		return fmt.Errorf("cannot take a snapshot: %w", err)
	}
	contents := backup.Contents{Cluster: c.Name, UID: c.Record().UID, Kubernetes: etcd.Node.Seen.Revision.Kubernetes, Created: time.Now().UTC()}
	if contents.Keys, err = c.Keys(); err != nil {
		return err
	}
	if contents.State, err = json.Marshal(c.Record()); err != nil {
		return err
	}
	recipients = slices.Concat(recipients, c.applied.BackupRecipients())
	c.Progress(c.Name, "taking a snapshot")
	path, err := keep(contents.FileName(), func(path string) error {
		return backup.Write(path, contents, recipients, func(w io.Writer) error {
			return c.Agent(etcd.Node.Machine).Snapshot(ctx, w)
		})
	})
	if err != nil {
		c.Done(c.Name, "")
		return fmt.Errorf("no backup was written to %s, which stays as it was: %w", path, err)
	}
	c.Done(c.Name, "backed up to "+path)
	return nil
}
