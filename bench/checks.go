package main

import (
	"context"

	"slipway/internal/node/protocol"
)

// checks records what the checks add to each node's change. A unit's change has a wait that may hide
// them and a file's has none, so it times both and takes the worse.
func (c *slipwayCluster) checks(ctx context.Context) error {
	c.workers = 3
	c.file++
	c.unit++
	if _, _, err := c.apply(ctx); err != nil {
		return err
	}
	forFile, err := c.costOfChecks(ctx, &c.file)
	if err != nil {
		return err
	}
	forUnit, err := c.costOfChecks(ctx, &c.unit)
	if err != nil {
		return err
	}
	if err := c.verifyWorkers(ctx); err != nil {
		return err
	}
	c.record("checks of a file", forFile)
	c.record("checks of a unit", forUnit)
	c.record("checks", max(forFile, forUnit))
	return nil
}

// costOfChecks raises a version in the design twice, and applies it without the checks and then with them.
// It returns the difference, in seconds a node.
func (c *slipwayCluster) costOfChecks(ctx context.Context, version *int) (float64, error) {
	args := []string{"apply", "--yes"}
	for _, name := range protocol.CheckNames {
		args = append(args, "--skip-check", name)
	}
	*version++
	without, _, err := c.timed(ctx, c.design, args...)
	if err != nil {
		return 0, err
	}
	*version++
	with, _, err := c.apply(ctx)
	return (with - without) / float64(c.workers), err
}
