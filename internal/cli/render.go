package cli

import (
	"context"

	"github.com/spf13/cobra"

	"slipway/internal/render"
)

func (a *app) renderCommand() *cobra.Command {
	var dir string
	c := command("render --out DIR", "Write each pool's files and the manifests, offline and without secrets", "slipway render --out rendered", func(ctx context.Context, _ []string) error {
		target, _, err := a.offline(ctx)
		if err != nil {
			return err
		}
		return render.Write(dir, target.Desired)
	})
	c.Flags().StringVar(&dir, "out", "", "the directory to write to")
	_ = c.MarkFlagRequired("out")
	return c
}
