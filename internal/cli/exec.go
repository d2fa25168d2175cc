package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"slipway/internal/cli/progress"
	"slipway/internal/provider"
)

func (a *app) execCommand() *cobra.Command {
	c := command("exec NODE -- COMMAND...", "Run a command on a node, as root", "slipway exec prod-workers-1 -- systemctl status kubelet", func(ctx context.Context, args []string) error {
		return a.exec(ctx, args[0], provider.Command{Args: args[1:], Stdin: os.Stdin, Terminal: progress.IsTerminal(os.Stdin) &&
			progress.IsTerminal(os.Stdout)})
	})
	c.Args = cobra.MinimumNArgs(2)
	return a.withCluster(c)
}

func (a *app) exec(ctx context.Context, node string, command provider.Command) error {
	c, err := a.existing(ctx)
	if err != nil {
		return err
	}
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	return c.Exec(ctx, node, command)
}
