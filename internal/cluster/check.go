package cluster

import (
	"context"
	"errors"
	"fmt"

	"slipway/internal/cluster/checks"
	"slipway/internal/cluster/live"
	"slipway/internal/cluster/observe"
	"slipway/internal/cluster/rollout"
	"slipway/internal/provider"
	"slipway/internal/sys/text"
)

// Inspect tries what workloads need, on every node, and removes all that it made for that.
func (c *Cluster) Inspect(ctx context.Context, skip []string) (*checks.Health, error) {
	seen, err := observe.Nodes(ctx, c.client)
	if err != nil {
		return nil, err
	}
	return c.check.All(ctx, seen, skip)
}

// Check has each node judge its own services once its boot is done, and then tries what workloads need.
func (c *Cluster) Check(ctx context.Context) error {
	machines, err := c.client.Machines(ctx)
	if err != nil {
		return err
	}
	// A fault of the control plane would show on every worker too, and only after minutes.
	nodes := nodesOn(machines)
	for _, some := range []live.Nodes{nodes.Where(live.Node.IsControlPlane), nodes.Where(func(n live.Node) bool { return !n.IsControlPlane() })} {
		if err := rollout.Each(some, func(n live.Node) error { return c.checkServices(ctx, n.Machine) }); err != nil {
			return err
		}
	}
	defer c.client.Done(c.Name(), "")
	if err := c.check.AwaitDNS(ctx, nodes); err != nil {
		return err
	}
	health := checks.Health{Results: c.check.Inspect(ctx, nodes, checks.Options{Owner: "check"})}
	if err := errors.Join(ctx.Err(), health.Err()); err != nil {
		return err
	}
	c.client.Done(c.Name(), "runs new pods, with DNS, Services, logs and exec")
	return nil
}

func (c *Cluster) checkServices(ctx context.Context, machine provider.Machine) error {
	c.client.Progress(machine.Name, "checking")
	warnings, err := c.client.Agent(machine).Check(ctx)
	if err != nil {
		c.client.Done(machine.Name, "")
		return fmt.Errorf("x %s is not healthy: %s", machine.Name, text.Indent(err.Error()))
	}
	for _, warning := range warnings {
		c.client.Warn(machine.Name + ": " + warning)
	}
	c.client.Done(machine.Name, "is Ready, and its units, hooks and health checks pass")
	return nil
}
