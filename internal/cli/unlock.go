package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

func (a *app) unlockCommand() *cobra.Command {
	return a.withCluster(a.withYes(command("unlock", "Take the lock from a command that hangs", "slipway unlock --name prod", func(ctx context.Context, _ []string) error {
		store, _, err := a.locate(ctx)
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
