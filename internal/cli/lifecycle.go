package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"slipway/internal/cluster"
	"slipway/internal/plan"
)

func (a *app) stopCommand() *cobra.Command {
	return a.withCluster(a.withYes(command("stop", "Switch the machines off, and keep their disks", "slipway stop --name dev", func(ctx context.Context, _ []string) error {
		return a.changing(ctx, "stop", func(c *cluster.Cluster, _ *input) error {
			if err := a.confirm(ctx, "Stop the cluster "+c.Name()+"?"); err != nil {
				return err
			}
			return c.Stop(ctx)
		})
	})))
}

func (a *app) startCommand() *cobra.Command {
	return a.withCluster(a.withYes(command("start", "Switch the machines on, and apply the spec if given one", "slipway start --name dev", func(ctx context.Context, _ []string) error {
		return a.changing(ctx, "start", func(c *cluster.Cluster, in *input) error {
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
			store, err := a.storeOf(*in)
			if err != nil {
				return err
			}
			return a.apply(ctx, store, *in, plan.Replace)
		})
	})))
}

func (a *app) deleteCommand() *cobra.Command {
	var force bool
	c := command("delete", "Remove the cluster, its data and its state", "slipway delete --name dev --yes", func(ctx context.Context, _ []string) error {
		return a.changing(ctx, "delete", func(c *cluster.Cluster, _ *input) error {
			if err := c.CheckDeletable(); err != nil {
				return err
			}
			if err := a.confirm(ctx, "Delete the cluster "+c.Name()+", with all its data?"); err != nil {
				return err
			}
			return c.Delete(ctx, force)
		})
	})
	c.Flags().BoolVar(&force, "force", false, "give up hosts that cannot be reached")
	return a.withCluster(a.withYes(c))
}

func (a *app) unlockCommand() *cobra.Command {
	return a.withCluster(a.withYes(command("unlock", "Take the lock from a command that hangs", "slipway unlock --name prod", func(ctx context.Context, _ []string) error {
		store, _, err := a.locate()
		if err != nil {
			return err
		}
		if err := a.confirm(ctx, "Its holder may still be at work. Take the lock away?"); err != nil {
			return err
		}
		holder, err := store.Unlock()
		if holder == "" {
			fmt.Fprintln(os.Stderr, "The cluster was not locked.")
		} else if err == nil {
			fmt.Fprintf(os.Stderr, "The lock of %s is gone.\n", holder)
		}
		return err
	})))
}
