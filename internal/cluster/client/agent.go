package client

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"slipway/internal/artifact"
	"slipway/internal/cluster/agentclient"
	"slipway/internal/config"
	"slipway/internal/node/protocol"
	"slipway/internal/provider"
)

// Agent returns the agent that is installed on a machine.
func (c *Client) Agent(machine provider.Machine) agentclient.Agent {
	return agentclient.New(c.Backend.Machines, machine)
}

// WithOwnAgent runs work with this Slipway's agent, on a host that is still the cluster's. It sends that if the machine lacks it.
func (c *Client) WithOwnAgent(ctx context.Context, machine provider.Machine, program artifact.File, work func(agentclient.Agent) error) error {
	if err := c.InspectHost(ctx, machine); err != nil {
		return err
	}
	agent := c.Agent(machine).Stored(program.SHA256)
	if err := work(agent); !errors.Is(err, protocol.ErrNoAgent) {
		return err
	}
	const receiving = "receiving the agent"
	c.Progress(machine.Name, receiving)
	if err := agent.Install(ctx, program, func(amount string) { c.Progress(machine.Name, receiving+": "+amount) }); err != nil {
		return err
	}
	return work(agent)
}

// AskAgent is for a command's first word with a node. If the node's agent speaks another protocol, the node
// is lent this Slipway's, and work runs again. That adds a file to the node's store, and changes nothing that runs.
func (c *Client) AskAgent(ctx context.Context, machine provider.Machine, work func(agentclient.Agent) error) error {
	err := work(c.Agent(machine))
	if !errors.Is(err, protocol.ErrOtherProtocol) || c.onlyReads() {
		return err
	}
	defer c.Done(machine.Name, "")
	program, err := c.ownAgent(ctx, machine.Arch)
	if err == nil {
		err = c.WithOwnAgent(ctx, machine, program, func(agent agentclient.Agent) error { return agent.Lend(ctx) })
	}
	if err != nil {
		return fmt.Errorf("its agent is of another release, and it cannot be given this Slipway's: %w", err)
	}
	return work(c.Agent(machine))
}

// agentCache spares each node a digest of the same file.
type agentCache struct {
	sync.Mutex
	byArch map[string]artifact.File
}

func (c *Client) ownAgent(ctx context.Context, arch string) (artifact.File, error) {
	c.agents.Lock()
	defer c.agents.Unlock()
	if program, isKnown := c.agents.byArch[arch]; isKnown {
		return program, nil
	}
	var bundle *artifact.Bundle
	if location := config.BundleLocation(c.Applied()); location != "" {
		bundle, _ = artifact.Open(ctx, location) // It is only the last place to look.
	}
	program, err := artifact.FindAgent(ctx, arch, bundle)
	if err == nil {
		c.agents.byArch[arch] = program
	}
	return program, err
}
