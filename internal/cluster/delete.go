package cluster

import (
	"context"
	"fmt"

	"slipway/internal/provider"
	"slipway/internal/rollout"
)

// CheckDeletable refuses a cluster whose last applied spec protects it.
func (c *Cluster) CheckDeletable() error {
	if c.applied.DeletionProtection {
		return fmt.Errorf("the cluster %s has deletionProtection; apply the spec without it first", c.Name())
	}
	return nil
}

// Delete removes the machines and then the state, so it can be repeated.
func (c *Cluster) Delete(ctx context.Context, force bool) error {
	if err := c.CheckDeletable(); err != nil {
		return err
	}
	machines, err := c.machines(ctx)
	if err != nil {
		return err
	}
	if err := rollout.Each(machines, func(machine provider.Machine) error {
		c.reporter.Progress(machine.Name, "deleting")
		if err := c.provider.Destroy(ctx, machine, provider.Removal{Force: force}); err != nil {
			c.reporter.Done(machine.Name, "")
			return fmt.Errorf("%s: %w; try again, or give it up with --force", machine.Name, err)
		}
		c.reporter.Done(machine.Name, "deleted")
		return nil
	}); err != nil {
		return err
	}
	if err := c.provider.Teardown(ctx); err != nil {
		return err
	}
	kept, err := c.store.Remove()
	if kept != "" {
		c.reporter.Done(c.Name(), "its last snapshot stays at "+kept)
	}
	return err
}
