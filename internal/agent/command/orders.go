package command

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"slipway/internal/agent"
	"slipway/internal/agent/guard"
	"slipway/internal/agent/service"
	"slipway/internal/node/protocol"
)

func (c commands) addOrders() {
	c.do(protocol.CommandObserve, func(ctx context.Context, n *agent.Node) error { return answer(observe(ctx, n)) })
	c.add(protocol.CommandSubmit, cobra.NoArgs, givenOnNode(c, func(ctx context.Context, n *agent.Node, delivery protocol.Delivery) error {
		return n.Submit(ctx, delivery)
	}))
	c.add(protocol.CommandFollow, cobra.ExactArgs(1), c.onNode(follow))
	c.add(protocol.CommandAcknowledge, cobra.NoArgs, keep(c.root.Acknowledged()))
	c.do("rescue", service.Rescue)
	c.do("guard", guard.Run)
}

// observe adds a healthy etcd's members, which spares the CLI a second command.
func observe(ctx context.Context, n *agent.Node) (protocol.Observation, error) {
	seen, err := n.Observe(ctx)
	if err != nil || seen.Etcd == nil {
		return seen, err
	}
	ctx, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
	defer cancel()
	members, trouble := etcdMembers(ctx, n)
	if trouble == nil && !slices.ContainsFunc(members, func(m protocol.Member) bool { return !m.Healthy }) {
		seen.Members = members
	}
	return seen, nil
}

func follow(ctx context.Context, n *agent.Node, args []string) error {
	sequence, err := strconv.ParseInt(args[0], 10, 64)
	if err != nil {
		return err
	}
	return n.Follow(ctx, sequence, func(report protocol.Report) error { return answer(report, nil) })
}
