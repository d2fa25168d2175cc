package cluster

import (
	"context"
	"fmt"
	"time"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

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

// drainIfReady spares a dead node, whose kubelet would never confirm that a pod has stopped.
func (r *run) drainIfReady(ctx context.Context, n *node, timeout time.Duration) error {
	patience := 30 * time.Second
	if r.New && !r.record.Restoring {
		return nil // Nothing has run on it.
	} else if r.New {
		patience = apiTimeout
	}
	client, err := r.awaitAPI(ctx, patience)
	if err != nil {
		return fmt.Errorf("it cannot be drained: %w; mend that first, or use slipway node replace --force", err)
	}
	object, err := client.Core.Nodes().Get(ctx, n.Name, meta.GetOptions{})
	if err != nil || !kube.IsReady(object) {
		return kube.IgnoreNotFound(err)
	}
	return r.drain(ctx, n, timeout)
}
