package cli

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"slipway/internal/backup"
	"slipway/internal/cluster"
	"slipway/internal/state"
)

func (a *app) restoreCommand() *cobra.Command {
	var identity string
	c := command("restore FILE", "Make the control plane anew from a backup, even if every machine is gone", "slipway restore prod.backup -f prod.yaml --identity key.txt",
		func(ctx context.Context, args []string) error {
			in, store, err := a.checked(ctx)
			if err != nil {
				return err
			}
			from, err := backup.Open(args[0], identity)
			if err != nil {
				return err
			}
			defer from.Close()
			return store.Locked(ctx, "restore", func(ctx context.Context) error { return a.restore(ctx, store, in, from) })
		})
	c.Flags().StringVar(&identity, "identity", "", "a file with the age key of an encrypted backup")
	return a.withState(a.withYes(a.withDataLoss(withOneArg(c))))
}

func (a *app) restore(ctx context.Context, store state.Store, in input, from *backup.Backup) error {
	c, err := cluster.OpenForRestore(ctx, a.at(store), from, &in.Cluster)
	if err != nil {
		return err
	}
	target, err := c.Target(ctx, in.Input, in.problems)
	a.warnAbout(in)
	if err != nil {
		return err
	}
	change, err := c.PlanRestore(ctx, from, target)
	if err != nil {
		return err
	}
	noteCommit(ctx, change, in)
	taken := from.Created.Format(time.RFC3339)
	if err := a.run(ctx, c, change, "Restore "+from.Cluster+" as it was at "+taken+"?"); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "The cluster %s is back as it was at %s.\n", from.Cluster, taken)
	return nil
}
