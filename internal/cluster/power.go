package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"slipway/internal/cluster/history"
	"slipway/internal/cluster/live"
	"slipway/internal/cluster/observe"
	"slipway/internal/cluster/plan"
	"slipway/internal/cluster/rollout"
	"slipway/internal/config/spec"
	"slipway/internal/provider"
	"slipway/internal/state"
	"slipway/internal/sys/retry"
)

// switchable returns the machines, and what switches them off and on.
func (c *Cluster) switchable(ctx context.Context) (provider.Power, []provider.Machine, error) {
	power := c.client.Backend.Power
	if power == nil {
		return nil, nil, fmt.Errorf("the %s provider cannot switch machines off or on; do that yourself, and they come back by themselves",
			c.client.Applied().Provider.Name())
	}
	machines, err := c.client.Machines(ctx)
	return power, machines, err
}

// LostInStop names the data on the machines that cannot be switched off, and so end.
func (c *Cluster) LostInStop(ctx context.Context) (losses plan.Losses, _ error) {
	machines, err := c.client.Machines(ctx)
	ending := nodesOn(machines).Where(func(n live.Node) bool { return n.EndsAtStop })
	if len(ending) == 0 {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	workloads := observe.Workloads(ctx, c.client, ending.Names()...)
	for _, n := range ending {
		losses = append(losses, plan.Disk{}.Losses(workloads, n)...)
	}
	return losses, nil
}

// Stop switches the machines off, and keeps their disks.
func (c *Cluster) Stop(ctx context.Context) error { return c.switchAll(ctx, "stop", c.stop) }

// Start switches the machines on, and returns once the cluster works.
func (c *Cluster) Start(ctx context.Context) error { return c.switchAll(ctx, "start", c.start) }

func (c *Cluster) switchAll(ctx context.Context, command string, work func(context.Context, provider.Power, []provider.Machine) error) error {
	power, machines, err := c.switchable(ctx)
	if err != nil {
		return err
	}
	run := history.NewPlainRun(c.client, command, plan.Count(len(machines), "machine"))
	return c.recorded(ctx, run, true, func() error { return work(ctx, power, machines) })
}

func (c *Cluster) stop(ctx context.Context, power provider.Power, machines []provider.Machine) error {
	c.keepSnapshot(ctx)
	c.client.Progress(c.Name(), "stopping")
	defer c.client.Done(c.Name(), "")
	return power.Stop(ctx, machines)
}

func (c *Cluster) start(ctx context.Context, power provider.Power, machines []provider.Machine) (err error) {
	c.client.Progress(c.Name(), "starting")
	defer c.client.Done(c.Name(), "")
	if err := power.Start(ctx, machines); err != nil {
		return err
	}
	// Addresses may be new, and so may the machines of groups.
	if machines, err = c.client.Machines(ctx); err != nil {
		return err
	}
	var nodes live.Nodes
	for _, machine := range machines {
		machine.Running = true
		if !c.client.IsGrouped(machine.Pool) {
			nodes = append(nodes, live.NodeOn(machine, live.Joined))
		}
	}
	err = rollout.Each(nodes, func(n live.Node) error { return c.check.AwaitBoot(ctx, n.Machine, "") })
	if err != nil || c.client.Record().HasReached(state.MakingMachines) {
		return err
	}
	if err := rollout.Each(c.client.Applied().Pools, func(pool spec.Pool) error {
		if !c.client.IsGrouped(pool.Name) {
			return nil
		}
		return c.check.AwaitGroup(ctx, pool.Name, map[string]bool{}, func(live.Node) error { return nil })
	}); err != nil {
		return err
	}
	if err := c.check.AwaitDNS(ctx, nodes); err != nil {
		return err
	}
	return retry.For(ctx, time.Minute, time.Second, func(ctx context.Context) error {
		if troubles := c.client.EtcdViews(ctx, nodes.ControlPlane()).Troubles(); troubles != nil {
			return errors.New("x " + strings.Join(troubles, "\nx "))
		}
		return nil
	})
}

// PowerCycle shuts all machines down at once, and switches them on again. It
// drains none, and does not wait for them to come up.
func (c *Cluster) PowerCycle(ctx context.Context) error {
	power, machines, err := c.switchable(ctx)
	if err != nil {
		return err
	}
	c.client.Progress(c.Name(), "rebooting every node")
	defer c.client.Done(c.Name(), "")
	if err := power.Stop(ctx, machines); err != nil {
		return err
	}
	return power.Start(ctx, machines)
}
