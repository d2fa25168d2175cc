package cli

import (
	"context"

	"github.com/spf13/cobra"

	"slipway/internal/cluster"
)

func (a *app) deleteCommand() *cobra.Command {
	var force bool
	c := command("delete", "Remove the cluster, its data and its state, but for a last backup", "slipway delete --name dev --yes", func(ctx context.Context, _ []string) error {
		return a.changing(ctx, "delete", func(ctx context.Context, c *cluster.Cluster, _ *input) error {
			if err := c.CheckDeletable(); err != nil {
				return err
			}
			question, err := c.DeleteQuestion(ctx)
			if err != nil {
				return err
			}
			if err := a.confirm(ctx, question); err != nil {
				return err
			}
			return c.Delete(ctx, force)
		})
	})
	c.Flags().BoolVar(&force, "force", false, "give up hosts that cannot be reached, and a last backup that cannot be made")
	return a.withCluster(a.withYes(c))
}
