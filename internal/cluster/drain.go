package cluster

import (
	"context"
	"time"

	"slipway/internal/kube"
)

// drain leaves a node that it could not empty schedulable, as it found it.
func (c *Cluster) drain(ctx context.Context, n *node, timeout time.Duration) error {
	client, err := c.awaitAPI(ctx, time.Minute)
	if err != nil {
		return err
	}
	c.reporter.Progress(n.Name, "draining")
	if err = client.Drain(ctx, n.Name, timeout, func(pods string) { c.reporter.Progress(n.Name, "draining: "+pods) }); err != nil {
		undoing, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		_ = client.Uncordon(undoing, n.Name) // Else the next apply does it.
	}
	return err
}

func (c *Cluster) uncordon(ctx context.Context, n *node) error {
	return c.withAPI(ctx, func(ctx context.Context, client *kube.Client) error { return client.Uncordon(ctx, n.Name) })
}
