package cli

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"slipway/internal/node/systemd"
	"slipway/internal/provider"
)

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
	c.Flags().StringArrayVarP(&units, "unit", "u", []string{systemd.AgentUnit}, "the unit; repeatable")
	c.Flags().BoolVar(&follow, "follow", false, "go on printing new lines")
	c.Flags().IntVarP(&lines, "lines", "n", 1000, "how many of the last lines")
	return a.withCluster(withOneArg(c))
}
