package cli

import (
	"context"

	"github.com/spf13/cobra"

	"slipway/internal/cluster"
	"slipway/internal/cluster/plan"
)

func (a *app) stopCommand() *cobra.Command {
	return a.withCluster(a.withYes(a.withDataLoss(command("stop", "Switch the machines off, and keep their disks", "slipway stop --name dev", func(ctx context.Context, _ []string) error {
		return a.changing(ctx, "stop", func(ctx context.Context, c *cluster.Cluster, _ *input) error {
			if c.IsHosted() {
				a.board.Warn("the pools go to zero, so the nodes' disks are lost; the control plane of EKS runs on, and still costs money")
			}
			losses, err := c.LostInStop(ctx)
			if err != nil {
				return err
			}
			if err := a.confirmLosses(ctx, losses, "Stop the cluster "+c.Name()+"?"); err != nil {
				return err
			}
			return c.Stop(ctx)
		})
	}))))
}

func (a *app) startCommand() *cobra.Command {
	return a.withCluster(a.withYes(a.withDataLoss(command("start", "Switch the machines on, and apply the spec if given one", "slipway start --name dev", func(ctx context.Context, _ []string) error {
		return a.changing(ctx, "start", func(ctx context.Context, c *cluster.Cluster, in *input) error {
			if in != nil && in.problems.Err() != nil {
				return in.problems.Err()
			}
			if err := a.confirm(ctx, "Start the cluster "+c.Name()+"?"); err != nil {
				return err
			}
			// The spec may be what mends a node that does not come up.
			if err := c.Start(ctx); in == nil || ctx.Err() != nil {
				return err
			} else if err != nil {
				a.board.Warn(err.Error())
			}
			store, err := a.storeOf(ctx, *in)
			if err != nil {
				return err
			}
			return a.apply(ctx, store, *in, applyOptions{Limits: plan.Limits{MaxDisruption: plan.Replace}})
		})
	}))))
}
