package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"slipway/internal/cluster"
	"slipway/internal/config"
)

func (a *app) nodeCommand() *cobra.Command {
	reboot := command("reboot NODE", "Drain a node, reboot it, and wait until it is Ready", "slipway node reboot prod-workers-1", func(ctx context.Context, args []string) error {
		return a.changing(ctx, "node reboot", func(ctx context.Context, c *cluster.Cluster, _ *input) error {
			change, err := c.PlanReboot(ctx, args[0])
			if err != nil {
				return err
			}
			return a.run(ctx, c, change, "Drain and reboot "+args[0]+"?")
		})
	})
	var force bool
	replace := command("replace NODE", "Drain a node and give it a new machine", "slipway node replace prod-control-plane-1 --force", func(ctx context.Context, args []string) error {
		return a.changing(ctx, "node replace", func(ctx context.Context, c *cluster.Cluster, in *input) error {
			change, err := c.PlanReplacement(ctx, args[0], force, func() (*config.Target, error) {
				if in == nil {
					return nil, errors.New("give it with -f")
				}
				return c.Target(ctx, in.Input, in.problems)
			})
			if err != nil {
				return err
			}
			return a.run(ctx, c, change, "Replace "+args[0]+", and lose what is on its disk?")
		})
	})
	replace.Flags().BoolVar(&force, "force", false, "skip the drain, for a node that is dead")
	return parent("node", "Reboot or replace one node", a.withCluster(a.withYes(withOneArg(reboot))), a.withCluster(a.withYes(withOneArg(replace))))
}
