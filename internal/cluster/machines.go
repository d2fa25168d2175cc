package cluster

import (
	"context"
	"fmt"
	"io"
	"slices"

	"slipway/internal/cluster/agentclient"
	"slipway/internal/cluster/live"
	"slipway/internal/cluster/rollout"
	"slipway/internal/config/problem"
	"slipway/internal/provider"
)

// indexOf finds a node among names, with or without the cluster's name before its own.
func (c *Cluster) indexOf(name string, names []string) (int, error) {
	i := slices.IndexFunc(names, func(full string) bool { return full == name || full == c.Name()+"-"+name })
	if i < 0 {
		return 0, fmt.Errorf("the cluster %s has no node %q; %s", c.Name(), name, problem.Suggest(name, names))
	}
	return i, nil
}

func (c *Cluster) machine(ctx context.Context, name string) (provider.Machine, error) {
	machines, err := c.client.Machines(ctx)
	if err != nil {
		return provider.Machine{}, err
	}
	i, err := c.indexOf(name, nodesOn(machines).Names())
	if err != nil {
		return provider.Machine{}, err
	}
	return machines[i], nil
}

func nodesOn(machines []provider.Machine) (nodes live.Nodes) {
	for _, machine := range machines {
		nodes = append(nodes, live.NodeOn(machine, live.Joined))
	}
	return nodes
}

// Exec runs a command on a node, as root.
func (c *Cluster) Exec(ctx context.Context, name string, command provider.Command) error {
	machine, err := c.machine(ctx, name)
	if err != nil {
		return err
	}
	if !machine.Running {
		return fmt.Errorf("%s is stopped; run slipway start", machine.Name)
	}
	return c.client.Backend.Machines.Run(ctx, machine, command)
}

// LoadImages puts the images of an archive on every node.
func (c *Cluster) LoadImages(ctx context.Context, open func() (io.ReadCloser, error)) error {
	machines, err := c.client.Machines(ctx)
	if err != nil {
		return err
	}
	return rollout.Each(machines, func(machine provider.Machine) error {
		c.client.Progress(machine.Name, "loading")
		err := c.client.AskAgent(ctx, machine, func(agent agentclient.Agent) error {
			archive, err := open()
			if err != nil {
				return err
			}
			defer archive.Close()
			return agent.LoadImages(ctx, archive)
		})
		if err != nil {
			c.client.Done(machine.Name, "")
			return fmt.Errorf("%s: %w", machine.Name, err)
		}
		c.client.Done(machine.Name, "loaded")
		return nil
	})
}
