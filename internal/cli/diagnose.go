package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"slipway/internal/sys/atomicfile"
)

func (a *app) diagnoseCommand() *cobra.Command {
	var out string
	var nodes []string
	c := command("diagnose --out FILE", "Write a tar.gz of status and logs for a bug report, with no secret; it works with the API down",
		"slipway diagnose --name prod --out report.tar.gz",
		func(ctx context.Context, _ []string) error {
			c, err := a.existing(ctx)
			if err != nil {
				return err
			}
			var missing []string
			if err := atomicfile.Fill(out, 0o600, func(file *os.File) (err error) {
				missing, err = c.Diagnose(ctx, file, nodes)
				return err
			}); err != nil {
				return fmt.Errorf("cannot write %s: %w", out, err)
			}
			for _, what := range missing {
				a.board.Warn("the report lacks " + what)
			}
			a.board.Clear()
			fmt.Fprintf(os.Stderr, "Wrote %s. It names your nodes, addresses and users; look through it before you share it.\n", out)
			return nil
		})
	c.Flags().StringVar(&out, "out", "", "the file to write")
	c.Flags().StringArrayVar(&nodes, "node", nil, "take logs from this node alone; repeatable")
	_ = c.MarkFlagRequired("out")
	return a.withCluster(c)
}
