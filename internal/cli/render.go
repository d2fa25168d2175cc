package cli

import (
	"context"

	"github.com/spf13/cobra"

	"slipway/internal/cli/render"
)

func (a *app) renderCommand() *cobra.Command {
	var dir string
	c := command("render --out DIR", "Write each pool's files, the manifests and the stacks, offline and without secrets", "slipway render --out rendered", func(ctx context.Context, _ []string) error {
		target, in, err := a.offline(ctx)
		if err != nil {
			return err
		}
		templates, err := target.Templates(&in.Cluster)
		if err != nil {
			return err
		}
		return render.Write(dir, target.Desired, templates)
	})
	c.Flags().StringVar(&dir, "out", "", "the directory to write to")
	_ = c.MarkFlagRequired("out")
	return c
}
