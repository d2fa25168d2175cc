package command

import (
	"context"

	"github.com/spf13/cobra"

	"slipway/internal/agent"
	"slipway/internal/agent/balancer"
	"slipway/internal/agent/ec2"
	"slipway/internal/agent/enrol"
	"slipway/internal/node/protocol"
)

func (c commands) addEnrolment() {
	c.add(protocol.CommandIntroduce, cobra.NoArgs, func(ctx context.Context, _ []string) error { return answer(enrol.Introduce(ctx, c.root)) })
	c.add(protocol.CommandEnrol, cobra.NoArgs, given(func(ctx context.Context, enrolment protocol.Enrolment) error {
		return enrol.Enrol(ctx, c.root, enrolment)
	}))
	c.do(protocol.CommandLend, func(_ context.Context, n *agent.Node) error { return n.Store.LendSelf() })
	c.do(protocol.CommandTakeOver, enrol.TakeOver)
	c.add(protocol.CommandTrust, cobra.NoArgs, keep(c.root.OrderKey()))
	c.add("balance", cobra.ArbitraryArgs, func(ctx context.Context, addresses []string) error {
		if len(addresses) > 0 {
			return balancer.ServeFront(ctx, addresses)
		}
		return balancer.ServeNode(ctx, c.root)
	})
	var keepEtcd bool
	reset := c.do(protocol.CommandReset, func(ctx context.Context, n *agent.Node) error { return enrol.Reset(ctx, n, keepEtcd) })
	reset.Flags().BoolVar(&keepEtcd, "keep-etcd", false, "")
}

func (c commands) addEC2() {
	c.add("settle", cobra.ExactArgs(3), func(ctx context.Context, args []string) error {
		return ec2.Settle(ctx, c.root, args[0], args[1], args[2])
	})
	c.add("first-boot", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		instance, err := ec2.Open(c.root)
		if err != nil {
			return err
		}
		return instance.FirstBoot(ctx)
	})
	c.add("ecr-credentials", cobra.NoArgs, given(func(ctx context.Context, request struct{ Image string }) error {
		return answer(ec2.ECRCredentials(ctx, request.Image))
	}))
}
