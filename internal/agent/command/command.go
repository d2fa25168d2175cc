// Package command is the agent's command line. systemd runs some of its commands, and the CLI the others.
package command

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/klauspost/compress/zstd"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"slipway/internal/agent"
	"slipway/internal/agent/ec2"
	"slipway/internal/agent/records"
	"slipway/internal/agent/service"
	"slipway/internal/migrate"
	"slipway/internal/node/protocol"
)

// Main runs the command line of slipway-agent, and returns the exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)                      // A second signal ends the process at once.
	log.SetFlags(0)                                   // The journal has the time.
	klog.SetSlogLogger(slog.New(slog.DiscardHandler)) // client-go would log what it also returns as errors.
	err := run(ctx, "/", os.Args[1:])
	if err == nil {
		return 0
	}
	log.Print(err)
	if code, isCode := errors.AsType[protocol.Code](err); isCode {
		return int(code)
	}
	return 1
}

func run(ctx context.Context, root records.Root, args []string) error {
	args = migrate.AgentArgs(args)
	// The number is checked before all else, as another protocol may have other commands and flags.
	if len(args) > 0 && strings.HasPrefix(args[0], "--protocol=") {
		if args[0] != protocol.NumberFlag {
			return protocol.ErrOtherProtocol
		}
		args = args[1:]
	}
	top := newTop(root)
	top.SetArgs(args)
	return top.ExecuteContext(ctx)
}

// newTop returns the command that is the service, with all others below it.
func newTop(root records.Root) *cobra.Command {
	c := commands{root, &cobra.Command{
		Use: "slipway-agent", Short: "Slipway's service on a node. The slipway command installs and runs it.",
		Args: cobra.NoArgs, SilenceUsage: true, SilenceErrors: true, CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}}
	c.top.RunE = withContext(c.onNode(func(ctx context.Context, n *agent.Node, _ []string) error { return service.Run(ctx, n) }))
	c.add(protocol.CommandProtocol, cobra.NoArgs, func(context.Context, []string) error {
		_, err := fmt.Println(protocol.Banner)
		return err
	})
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

// addUpload adds a command that takes a large input, which may be compressed.
func (c commands) addUpload(name string, work func(context.Context, io.Reader) error) {
	var isCompressed bool
	command := c.add(name, cobra.NoArgs, func(ctx context.Context, _ []string) error {
		if !isCompressed {
			return work(ctx, os.Stdin)
		}
		input, err := zstd.NewReader(os.Stdin)
		if err != nil {
			return err
		}
		defer input.Close()
		return work(ctx, input)
	})
	command.Flags().BoolVar(&isCompressed, strings.TrimPrefix(protocol.ZstdFlag, "--"), false, "")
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
