package cluster

import (
	"context"
	"fmt"
	"time"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/cluster/addon"
	"slipway/internal/kube"
	"slipway/internal/node/kubenode"
)

// drain leaves a node that it could not empty schedulable, as it found it.
func (c *Cluster) drain(ctx context.Context, n *node, timeout time.Duration) error {
	client, err := c.awaitAPI(ctx, time.Minute)
	if err != nil {
		return err
	}
	objects := &kube.Objects{Client: client}
	dnsTrouble := addon.AwaitDNS(ctx, objects, func(cause string) { c.reporter.Progress(n.Name, "waiting for cluster DNS: "+cause) })
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if dnsTrouble != nil {
		c.reporter.Warn(fmt.Sprintf("%s is drained though cluster DNS is not well: %v", n.Name, dnsTrouble))
	}
	// CoreDNS's budget must not hold up the change that mends DNS, or the only node that it can run on.
	waiver := kube.Waiver{Namespace: meta.NamespaceSystem, Budget: addon.DNSBudget, Applies: func(ctx context.Context) bool {
		return dnsTrouble != nil || addon.DNSHasNowhereToGo(ctx, objects)
	}}
	c.reporter.Progress(n.Name, "draining")
	if err = client.Drain(ctx, n.Name, timeout, waiver, func(pods string) { c.reporter.Progress(n.Name, "draining: "+pods) }); err != nil {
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
	if err != nil || !kubenode.IsReady(object) {
		return kube.IgnoreNotFound(err)
	}
	return r.drain(ctx, n, timeout)
}
