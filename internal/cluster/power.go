package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/cluster/rollout"
	"slipway/internal/config/spec"
	"slipway/internal/node/kubenode"
	"slipway/internal/node/protocol"
	"slipway/internal/provider"
	"slipway/internal/sys/retry"
)

// switchable returns the machines, and what switches them off and on.
func (c *Cluster) switchable(ctx context.Context) (provider.Power, []provider.Machine, error) {
	power, ok := c.provider.(provider.Power)
	if !ok {
		return nil, nil, fmt.Errorf("the %s provider cannot switch machines off or on; do that yourself, and they come back by themselves", c.applied.Provider.Name())
	}
	machines, err := c.machines(ctx)
	return power, machines, err
}

// Stop switches the machines off, and keeps their disks.
func (c *Cluster) Stop(ctx context.Context) error {
	power, machines, err := c.switchable(ctx)
	if err != nil {
		return err
	}
	c.keepLastSnapshot(ctx)
	c.reporter.Progress(c.Name(), "stopping")
	defer c.reporter.Done(c.Name(), "")
	return power.Stop(ctx, machines)
}

// Start switches the machines on, and returns once the cluster works.
func (c *Cluster) Start(ctx context.Context) error {
	power, machines, err := c.switchable(ctx)
	if err != nil {
		return err
	}
	c.reporter.Progress(c.Name(), "starting")
	defer c.reporter.Done(c.Name(), "")
	if err := power.Start(ctx, machines); err != nil {
		return err
	}
	// Addresses may be new, and so may the machines of groups.
	if machines, err = c.machines(ctx); err != nil {
		return err
	}
	var nodes []*node
	for _, machine := range machines {
		machine.Running = true
		if !c.isGrouped(machine.Pool) {
			nodes = append(nodes, &node{Machine: machine})
		}
	}
	if err := rollout.Each(nodes, func(n *node) error { return c.awaitBoot(ctx, n, "") }); err != nil || c.record.Unfinished {
		return err
	}
	if err := rollout.Each(c.applied.Pools, func(pool spec.Pool) error {
		if !c.isGrouped(pool.Name) {
			return nil
		}
		return c.awaitGroup(ctx, pool.Name, map[string]bool{}, func(*node) error { return nil })
	}); err != nil {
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
		default:
			return bootState(n)
		}
	})
	if err == nil && n.seen.Facts.Joined {
		err = retry.For(ctx, apiTimeout, 250*time.Millisecond, func(ctx context.Context) error { return c.checkReady(ctx, n) })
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

// bootState returns nil once a member has done the work of its boot, and a final error if it cannot.
func bootState(n *node) error {
	switch {
	case n.seen.Boot.Phase == protocol.Failed:
		return retry.Final(errors.New(n.seen.Boot.Message))
	case hasExpired(n.seen):
		return retry.Final(errors.New("its certificate ran out while it was off; run slipway apply"))
	case n.seen.Boot.Phase != protocol.Done:
		return errors.New("its boot has not finished")
	default:
		return nil
	}
}

func (c *Cluster) checkReady(ctx context.Context, n *node) error {
	client, err := c.awaitAPI(ctx, 5*time.Second)
	if err != nil {
		return err
	}
	object, err := client.Core.Nodes().Get(ctx, n.Name, meta.GetOptions{})
	if err == nil && (!kubenode.IsReady(object) || object.Status.NodeInfo.BootID != n.seen.BootID) {
		err = errors.New("it is not Ready")
	}
	return err
}
