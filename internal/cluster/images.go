package cluster

import (
	"context"
	"fmt"
	"io"

	"slipway/internal/cluster/rollout"
	"slipway/internal/node/paths"
	"slipway/internal/provider"
)

// LoadImages puts the images of an archive on every node.
func (c *Cluster) LoadImages(ctx context.Context, open func() (io.ReadCloser, error)) error {
	machines, err := c.machines(ctx)
	if err != nil {
		return err
	}
	return rollout.Each(machines, func(machine provider.Machine) error {
		archive, err := open()
		if err != nil {
			return err
		}
		defer archive.Close()
		c.reporter.Progress(machine.Name, "loading")
		if err := c.call(ctx, machine, paths.AgentPath, archive, nil, "load-images"); err != nil {
			c.reporter.Done(machine.Name, "")
			return fmt.Errorf("%s: %w", machine.Name, err)
		}
		c.reporter.Done(machine.Name, "loaded")
		return nil
	})
}
