package command

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"slipway/internal/agent"
	"slipway/internal/agent/guard"
	"slipway/internal/agent/service"
	"slipway/internal/node/protocol"
)

func (c commands) addOrders() {
	c.do(protocol.CommandObserve, func(ctx context.Context, n *agent.Node) error { return answer(n.Observe(ctx)) })
	c.add(protocol.CommandSubmit, cobra.NoArgs, givenOnNode(c, func(ctx context.Context, n *agent.Node, delivery protocol.Delivery) error {
		return n.Submit(ctx, delivery)
	}))
	c.add(protocol.CommandFollow, cobra.ExactArgs(1), c.onNode(follow))
	c.add(protocol.CommandAcknowledge, cobra.NoArgs, keep(c.root.Acknowledged()))
	c.do("rescue", service.Rescue)
	c.do("guard", guard.Run)
}

func follow(ctx context.Context, n *agent.Node, args []string) error {
	sequence, err := strconv.ParseInt(args[0], 10, 64)
	if err != nil {
		return err
	}
	return n.Follow(ctx, sequence, func(report protocol.Report) error { return answer(report, nil) })
}
