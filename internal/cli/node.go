package cli

import (
	"context"
	"errors"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"slipway/internal/cluster"
	"slipway/internal/progress"
	"slipway/internal/provider"
	"slipway/internal/revision"
)

func (a *app) nodeCommand() *cobra.Command {
	reboot := command("reboot NODE", "Drain a node, reboot it, and wait until it is Ready", "slipway node reboot prod-workers-1", func(ctx context.Context, args []string) error {
		return a.changing(ctx, "node reboot", func(c *cluster.Cluster, _ *input) error {
			if err := a.confirm(ctx, "Drain and reboot "+args[0]+"?"); err != nil {
				return err
			}
			return c.Reboot(ctx, args[0])
		})
	})
	var force bool
	replace := command("replace NODE", "Drain a node and give it a new machine", "slipway node replace prod-control-plane-1 --force", func(ctx context.Context, args []string) error {
		return a.changing(ctx, "node replace", func(c *cluster.Cluster, in *input) error {
			if err := a.confirm(ctx, "Replace "+args[0]+", and lose what is on its disk?"); err != nil {
				return err
			}
			return c.Replace(ctx, args[0], force, func() (*cluster.Target, error) {
				if in == nil {
					return nil, errors.New("give it with -f")
				}
				return c.Target(ctx, in.Input, in.problems)
			})
		})
	})
	replace.Flags().BoolVar(&force, "force", false, "skip the drain, for a node that is dead")
	return parent("node", "Reboot or replace one node", a.withCluster(a.withYes(withArgs(1, reboot))), a.withCluster(a.withYes(withArgs(1, replace))))
}

func (a *app) execCommand() *cobra.Command {
	c := command("exec NODE -- COMMAND...", "Run a command on a node, as root", "slipway exec prod-workers-1 -- systemctl status kubelet", func(ctx context.Context, args []string) error {
		return a.exec(ctx, args[0], provider.Command{Args: args[1:], Stdin: os.Stdin, Terminal: progress.IsTerminal(os.Stdin) && progress.IsTerminal(os.Stdout)})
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

func (a *app) logsCommand() *cobra.Command {
	var units []string
	var follow bool
	var lines int
	c := command("logs NODE", "Print a node's journal: the agent's and its hooks', or a unit's", "slipway logs prod-workers-1 --unit kubelet.service --follow", func(ctx context.Context, args []string) error {
		journal := []string{"journalctl", "--no-pager", "--quiet", "--lines=" + strconv.Itoa(lines)}
		for _, unit := range units {
			journal = append(journal, "--unit="+unit)
		}
		if follow {
			journal = append(journal, "--follow")
		}
		return a.exec(ctx, args[0], provider.Command{Args: journal})
	})
	c.Flags().StringArrayVarP(&units, "unit", "u", []string{revision.AgentUnit}, "the unit; repeatable")
	c.Flags().BoolVar(&follow, "follow", false, "go on printing new lines")
	c.Flags().IntVarP(&lines, "lines", "n", 1000, "how many of the last lines")
	return a.withCluster(withArgs(1, c))
}
