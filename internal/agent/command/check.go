package command

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"slipway/internal/agent"
	"slipway/internal/agent/workload"
	"slipway/internal/node/protocol"
	"slipway/internal/sys/retry"
)

func (c commands) addChecks() {
	c.do(protocol.CommandCheck, func(ctx context.Context, n *agent.Node) error { return answer(check(ctx, n)) })
	var quick bool
	inspect := c.add(protocol.CommandInspect, cobra.ArbitraryArgs, c.onNode(func(ctx context.Context, n *agent.Node, skip []string) error {
		return answer(n.Engine.Inspect(ctx, skip, quick))
	}))
	inspect.Flags().BoolVar(&quick, "quick", false, "")
	c.do(protocol.CommandRecheck, func(ctx context.Context, n *agent.Node) error { return n.Engine.Recheck(ctx) })
	c.do(protocol.CommandPauseImage, func(ctx context.Context, n *agent.Node) error { return answer(pauseImage(ctx, n)) })
	c.add(protocol.CommandAnswer, cobra.NoArgs, givenOnNode(c, answerForPod))
	c.add(protocol.CommandAwaitName, cobra.MinimumNArgs(1), func(ctx context.Context, args []string) error {
		return workload.AwaitName(ctx, args[0], args[1:], 2*time.Minute)
	})
	c.add(protocol.CommandAwaitDNS, cobra.ExactArgs(1), func(ctx context.Context, args []string) error {
		return workload.AwaitDNS(ctx, args[0], 5*time.Minute)
	})
}

// check waits for the work of this boot, and then judges the node. It returns
// the boot's warnings.
func check(ctx context.Context, n *agent.Node) ([]string, error) {
	var boot protocol.Report
	if err := retry.For(ctx, 15*time.Minute, 100*time.Millisecond, func(context.Context) error {
		boot = n.Root.BootReport().Value()
		if !boot.Phase.IsFinal() {
			return errors.New("its boot has not finished")
		}
		return nil
	}); err != nil {
		return nil, err
	}
	if boot.Phase != protocol.Done {
		return nil, errors.New(boot.Message)
	}
	return boot.Warnings, n.Engine.Check(ctx)
}

// pauseImage names an image that the node has, and that runs anywhere.
func pauseImage(ctx context.Context, n *agent.Node) (string, error) {
	current, err := n.Current()
	if err != nil {
		return "", err
	}
	return n.Machine.Runtime.PauseImage(ctx, current.Images)
}

// answerForPod listens in one of the node's pods, and calls that pod's Service.
func answerForPod(ctx context.Context, n *agent.Node, backend protocol.Backend) error {
	node, err := n.Health.Workloads()
	if err != nil {
		return err
	}
	return node.Answer(ctx, backend)
}
