// Package command is the agent's command line. systemd runs some of its commands, and the CLI the others.
package command

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"os"

	"github.com/spf13/cobra"

	"slipway/internal/agent"
	"slipway/internal/agent/ec2"
	"slipway/internal/agent/records"
	"slipway/internal/agent/service"
)

// New returns the command that is the service, with all others below it.
func New(root records.Root) *cobra.Command {
	c := commands{root, &cobra.Command{Use: "agent", Short: "Run as a node's agent", Hidden: true, Args: cobra.NoArgs}}
	c.top.RunE = withContext(c.onNode(func(ctx context.Context, n *agent.Node, _ []string) error { return service.Run(ctx, n) }))
	c.top.PersistentPreRun = func(*cobra.Command, []string) { log.SetFlags(0) } // The journal has the time.
	c.addEnrolment()
	c.addStore()
	c.addEC2()
	c.addOrders()
	c.addUpkeep()
	c.addChecks()
	c.addControlPlane()
	c.addBackups()
	c.addKeys()
	c.addReading()
	return c.top
}

type commands struct {
	root records.Root
	top  *cobra.Command
}

// handler is the work of one command.
type handler func(ctx context.Context, args []string) error

func withContext(run handler) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error { return run(command.Context(), args) }
}

func (c commands) add(name string, args cobra.PositionalArgs, run handler) *cobra.Command {
	command := &cobra.Command{Use: name, Args: args, RunE: withContext(run)}
	c.top.AddCommand(command)
	return command
}

// onNode is for a command that only an enrolled machine can run.
func (c commands) onNode(run func(context.Context, *agent.Node, []string) error) handler {
	return func(ctx context.Context, args []string) error {
		n, err := c.openNode()
		if err != nil {
			return err
		}
		return run(ctx, n, args)
	}
}

func (c commands) openNode() (*agent.Node, error) {
	instance, err := ec2.Open(c.root)
	if errors.Is(err, ec2.ErrNoInstance) {
		return agent.Open(c.root, nil)
	} else if err != nil {
		return nil, err
	}
	return agent.Open(c.root, instance)
}

// do adds a command of an enrolled machine that takes no arguments.
func (c commands) do(name string, work func(context.Context, *agent.Node) error) *cobra.Command {
	return c.add(name, cobra.NoArgs, c.onNode(func(ctx context.Context, n *agent.Node, _ []string) error { return work(ctx, n) }))
}

// given runs work on the JSON value that comes on standard input.
func given[T any](work func(context.Context, T) error) handler {
	return func(ctx context.Context, _ []string) error {
		var value T
		if err := json.NewDecoder(os.Stdin).Decode(&value); err != nil {
			return err
		}
		return work(ctx, value)
	}
}

// givenOnNode is given for a command of an enrolled machine.
func givenOnNode[T any](c commands, work func(context.Context, *agent.Node, T) error) handler {
	return c.onNode(func(ctx context.Context, n *agent.Node, args []string) error {
		return given(func(ctx context.Context, value T) error { return work(ctx, n, value) })(ctx, args)
	})
}

// keep stores the JSON value that comes on standard input.
func keep[T any](file records.File[T]) handler {
	return given(func(_ context.Context, value T) error { return file.Write(value) })
}

// answer prints a value as JSON, unless there is an error.
func answer[T any](value T, err error) error {
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(value)
}
