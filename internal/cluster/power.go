package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/kube"
	"slipway/internal/provider"
	"slipway/internal/retry"
	"slipway/internal/revision"
	"slipway/internal/rollout"
)

func (c *Cluster) power() (provider.Power, error) {
	power, ok := c.provider.(provider.Power)
	if !ok {
		return nil, fmt.Errorf("the %s provider cannot switch machines off or on; do that yourself, and they come back by themselves", c.applied.Provider.Name())
	}
	return power, nil
}

// Stop switches the machines off, and keeps their disks.
func (c *Cluster) Stop(ctx context.Context) error {
	power, err := c.power()
	if err != nil {
		return err
	}
	machines, err := c.machines(ctx)
	if err != nil {
		return err
	}
	c.reporter.Progress(c.Name(), "stopping")
	defer c.reporter.Done(c.Name(), "")
	return power.Stop(ctx, machines)
}

// Start switches the machines on, and returns once the cluster works.
func (c *Cluster) Start(ctx context.Context) error {
	power, err := c.power()
	if err != nil {
		return err
	}
	machines, err := c.machines(ctx)
	if err != nil {
		return err
	}
	c.reporter.Progress(c.Name(), "starting")
	defer c.reporter.Done(c.Name(), "")
	if err := power.Start(ctx, machines); err != nil {
		return err
	}
	var nodes []*node
	for _, machine := range machines {
		machine.Running = true
		nodes = append(nodes, &node{Machine: machine})
	}
	if err := rollout.Each(nodes, func(n *node) error { return c.awaitBoot(ctx, n, "") }); err != nil || c.record.Unfinished {
		return err
	}
	return c.awaitDNS(ctx, nodes)
}

// awaitBoot returns once a node is Ready in a boot other than the given one,
// and has done that boot's work.
func (c *Cluster) awaitBoot(ctx context.Context, n *node, earlierBoot string) error {
	began := time.Now()
	c.reporter.Progress(n.Name, "booting")
	err := retry.For(ctx, apiTimeout, 500*time.Millisecond, func(ctx context.Context) error {
		switch c.look(ctx, n); {
		case n.unreachable != nil:
			return n.unreachable
		case earlierBoot != "" && n.seen.BootID == earlierBoot:
			return errors.New("it has not gone down")
		case !n.seen.Facts.Joined:
			return nil // An apply must finish it.
		case n.seen.Boot.Phase == revision.Failed:
			return retry.Final(errors.New(n.seen.Boot.Message))
		case hasExpired(n.seen):
			return retry.Final(errors.New("its certificate ran out while it was off; run slipway apply"))
		case n.seen.Boot.Phase != revision.Done:
			return errors.New("its boot has not finished")
		}
		return nil
	})
	if err == nil && n.seen.Facts.Joined {
		err = c.awaitReady(ctx, n)
	}
	if err != nil {
		c.reporter.Done(n.Name, "")
		return fmt.Errorf("x %s did not come up: %w", n.Name, err)
	}
	for _, warning := range n.seen.Boot.Warnings {
		c.reporter.Warn(n.Name + ": " + warning)
	}
	c.reporter.Done(n.Name, "up after "+since(began))
	return nil
}

func (c *Cluster) awaitReady(ctx context.Context, n *node) error {
	client, err := c.awaitAPI(ctx, apiTimeout)
	if err != nil {
		return err
	}
	return retry.For(ctx, apiTimeout, 250*time.Millisecond, func(ctx context.Context) error {
		object, err := client.Core.Nodes().Get(ctx, n.Name, meta.GetOptions{})
		if err == nil && (!kube.IsReady(object) || object.Status.NodeInfo.BootID != n.seen.BootID) {
			err = errors.New("it is not Ready")
		}
		return err
	})
}
