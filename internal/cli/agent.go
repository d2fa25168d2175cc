package cli

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"slipway/internal/agent"
	"slipway/internal/agent/backups"
	"slipway/internal/agent/etcd"
	"slipway/internal/agent/host"
	"slipway/internal/node/protocol"
	"slipway/internal/provider"
)

// agentCommand is the node's side. The CLI of any later release calls these by
// name, so they only ever grow.
func agentCommand() *cobra.Command {
	root := &cobra.Command{Use: "agent", Short: "Run as a node's agent", Hidden: true, Args: cobra.NoArgs,
		RunE: onNode(func(ctx context.Context, a *agent.Agent, _ []string) error {
			log.SetFlags(0) // The journal has the time.
			return a.Serve(ctx)
		})}
	add := func(name string, args cobra.PositionalArgs, run func(*cobra.Command, []string) error) *cobra.Command {
		command := &cobra.Command{Use: name, Args: args, RunE: run}
		root.AddCommand(command)
		return command
	}
	addEnrolment(add)
	addEC2(add)
	addOrders(add)
	addUpkeep(add)
	addChecks(add)
	addControlPlane(add)
	addKeys(add)
	addReading(add)
	return root
}

type adder func(name string, args cobra.PositionalArgs, run func(*cobra.Command, []string) error) *cobra.Command

func onNode(run func(context.Context, *agent.Agent, []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		a, err := agent.Open()
		if err != nil {
			return err
		}
		return run(command.Context(), a, args)
	}
}

func answer[T any](value T, err error) error {
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(value)
}

// given runs work on the JSON value that comes on standard input.
func given[T any](work func(context.Context, T) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, _ []string) error {
		var value T
		if err := json.NewDecoder(os.Stdin).Decode(&value); err != nil {
			return err
		}
		return work(command.Context(), value)
	}
}

func addEnrolment(add adder) {
	add(protocol.CommandIntroduce, cobra.NoArgs, func(c *cobra.Command, _ []string) error { return answer(agent.Introduce(c.Context())) })
	add(protocol.CommandEnrol, cobra.NoArgs, given(agent.Enrol))
	add(protocol.CommandRelink, cobra.NoArgs, func(c *cobra.Command, _ []string) error { return agent.Relink(c.Context()) })
	add(protocol.CommandTrust, cobra.NoArgs, given(func(_ context.Context, key protocol.PublicKey) error { return agent.Trust(key) }))
	add(protocol.CommandReceive, cobra.NoArgs, func(*cobra.Command, []string) error { return agent.Receive(os.Stdin) })
	add(protocol.CommandLoadImages, cobra.NoArgs, func(c *cobra.Command, _ []string) error { return agent.LoadImages(c.Context(), os.Stdin) })
	add("balance", cobra.ArbitraryArgs, func(c *cobra.Command, args []string) error { return agent.Balance(c.Context(), args) })
	var keepEtcd bool
	add(protocol.CommandReset, cobra.NoArgs, onNode(func(ctx context.Context, a *agent.Agent, _ []string) error { return a.Reset(ctx, keepEtcd) })).
		Flags().BoolVar(&keepEtcd, "keep-etcd", false, "")
}

func addEC2(add adder) {
	add("settle", cobra.ExactArgs(3), func(c *cobra.Command, args []string) error {
		return agent.Settle(c.Context(), args[0], args[1], args[2])
	})
	add("first-boot", cobra.NoArgs, func(c *cobra.Command, _ []string) error { return agent.FirstBoot(c.Context()) })
	add(protocol.CommandFetch, cobra.NoArgs, given(agent.Fetch))
	add("ecr-credentials", cobra.NoArgs, given(func(ctx context.Context, request struct{ Image string }) error {
		return answer(agent.ECRCredentials(ctx, request.Image))
	}))
}

func addOrders(add adder) {
	add(protocol.CommandObserve, cobra.NoArgs, onNode(func(ctx context.Context, a *agent.Agent, _ []string) error { return answer(a.Observe(ctx)) }))
	add(protocol.CommandSubmit, cobra.NoArgs, given(agent.Submit))
	add(protocol.CommandFollow, cobra.ExactArgs(1), onNode(func(ctx context.Context, a *agent.Agent, args []string) error {
		sequence, err := strconv.ParseInt(args[0], 10, 64)
		if err != nil {
			return err
		}
		return a.Follow(ctx, sequence, func(report protocol.Report) error { return answer(report, nil) })
	}))
	add("rescue", cobra.NoArgs, onNode(func(ctx context.Context, a *agent.Agent, _ []string) error { return a.Rescue(ctx) }))
	add(protocol.CommandAcknowledge, cobra.NoArgs, given(func(_ context.Context, sequence int64) error { return agent.Acknowledge(sequence) }))
	add("guard", cobra.NoArgs, onNode(func(ctx context.Context, a *agent.Agent, _ []string) error {
		log.SetFlags(0) // The journal has the time.
		return a.Guard(ctx)
	}))
}

func addUpkeep(add adder) {
	var bootID string
	add(protocol.CommandReboot, cobra.NoArgs, onNode(func(ctx context.Context, a *agent.Agent, _ []string) error { return a.Reboot(ctx, bootID) })).
		Flags().StringVar(&bootID, "boot", "", "")
	add(protocol.CommandUpdates, cobra.NoArgs, onNode(func(ctx context.Context, a *agent.Agent, _ []string) error { return answer(a.Updates(ctx)) }))
	add(protocol.CommandUpdate, cobra.NoArgs, given(func(ctx context.Context, allowed []protocol.Package) error {
		a, err := agent.Open()
		if err != nil {
			return err
		}
		return answer(a.Update(ctx, allowed))
	}))
	add(protocol.CommandDiagnose, cobra.NoArgs, onNode(func(ctx context.Context, a *agent.Agent, _ []string) error { return answer(a.Diagnose(ctx)) }))
}

func addChecks(add adder) {
	add(protocol.CommandCheck, cobra.NoArgs, onNode(func(ctx context.Context, a *agent.Agent, _ []string) error { return answer(a.Check(ctx)) }))
	var quick bool
	add(protocol.CommandInspect, cobra.ArbitraryArgs, onNode(func(ctx context.Context, a *agent.Agent, skip []string) error {
		return answer(a.Inspect(ctx, skip, quick))
	})).Flags().BoolVar(&quick, "quick", false, "")
	add(protocol.CommandRecheck, cobra.NoArgs, onNode(func(ctx context.Context, a *agent.Agent, _ []string) error { return a.Recheck(ctx) }))
	add(protocol.CommandPauseImage, cobra.NoArgs, onNode(func(ctx context.Context, a *agent.Agent, _ []string) error { return answer(a.PauseImage(ctx)) }))
	add(protocol.CommandAnswer, cobra.NoArgs, given(func(ctx context.Context, backend protocol.Backend) error {
		a, err := agent.Open()
		if err != nil {
			return err
		}
		return a.Answer(ctx, backend)
	}))
	add(protocol.CommandAwaitName, cobra.MinimumNArgs(1), func(c *cobra.Command, args []string) error {
		return agent.AwaitName(c.Context(), args[0], args[1:], 2*time.Minute)
	})
	add(protocol.CommandAwaitDNS, cobra.ExactArgs(1), func(c *cobra.Command, args []string) error {
		return agent.AwaitDNS(c.Context(), args[0], 5*time.Minute)
	})
}

func addControlPlane(add adder) {
	add(protocol.CommandCredential, cobra.NoArgs, func(*cobra.Command, []string) error { return answer(agent.Credential()) })
	add(protocol.CommandStepDown, cobra.NoArgs, onNode(func(ctx context.Context, a *agent.Agent, _ []string) error { return a.StepDown(ctx) }))
	add(protocol.CommandSnapshot, cobra.NoArgs, onNode(func(ctx context.Context, a *agent.Agent, _ []string) error { return a.Snapshot(ctx, os.Stdout) }))
	add(protocol.CommandSalvage, cobra.NoArgs, onNode(func(ctx context.Context, a *agent.Agent, _ []string) error {
		if !host.HasEtcdData() {
			return provider.ExitError(protocol.StatusNoEtcdData)
		}
		signal.Ignore(syscall.SIGPIPE) // If the CLI goes away, the throw-away etcd must still be ended.
		return a.Salvage(ctx, os.Stdout)
	}))
	add(protocol.CommandVerify, cobra.NoArgs, onNode(func(ctx context.Context, a *agent.Agent, _ []string) error { return answer(a.Verify(ctx, os.Stdin)) }))
	add(protocol.CommandBrief, cobra.NoArgs, given(func(_ context.Context, briefing protocol.Briefing) error { return backups.Brief(briefing) }))
	add(protocol.CommandCoreAddons, cobra.ExactArgs(1), onNode(func(ctx context.Context, a *agent.Agent, args []string) error {
		config, err := io.ReadAll(os.Stdin)
		if err != nil {
			return err
		}
		objects, err := a.CoreAddons(ctx, args[0], config)
		if err == nil {
			_, err = os.Stdout.Write(objects)
		}
		return err
	}))
	add(protocol.CommandEtcdMembers, cobra.NoArgs, onNode(func(ctx context.Context, a *agent.Agent, _ []string) error {
		return answer(a.EtcdMembers(ctx))
	}))
	add(protocol.CommandEtcdRemove, cobra.ExactArgs(1), onNode(func(ctx context.Context, a *agent.Agent, args []string) error {
		return a.WithEtcd(func(client *etcd.Client) error { return client.Remove(ctx, args[0]) })
	}))
}
