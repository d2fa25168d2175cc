package cluster

import (
	"context"
	"errors"

	"slipway/internal/cluster/observe"
)

var errHosted = errors.New("AWS runs the control plane of EKS, and gives no access to etcd; back objects up with AWS Backup or Velero")

// Backup writes etcd, the keys and the state to a file.
func (c *Cluster) Backup(ctx context.Context, path string, recipients []string) error {
	if c.client.Hosted {
		return errHosted
	}
	seen, err := observe.Nodes(ctx, c.client)
	if err != nil {
		return err
	}
	return c.client.BackUp(ctx, seen.Nodes, recipients, func(_ string, write func(string) error) (string, error) { return path, write(path) })
}

// keepLastSnapshot is for a control plane in a cloud, whose machines are about to stop or go.
func (c *Cluster) keepLastSnapshot(ctx context.Context) {
	if stacks := c.client.Backend.Stacks; stacks == nil || stacks.Stopped() || c.client.Hosted || !c.client.Record().Founded {
		return
	}
	seen, err := observe.Nodes(ctx, c.client)
	if err == nil {
		err = c.client.BackUp(ctx, seen.Nodes, nil, c.client.Store.KeepSnapshot)
	}
	if err != nil {
		c.client.Warn(err.Error())
	}
}
