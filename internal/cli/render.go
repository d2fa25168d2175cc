package cli

import (
	"context"

	"github.com/spf13/cobra"

	"slipway/internal/cli/render"
	"slipway/internal/provider"
	"slipway/internal/provider/aws"
)

func (a *app) renderCommand() *cobra.Command {
	var dir string
	c := command("render --out DIR", "Write each pool's files, the manifests and the stacks, offline and without secrets", "slipway render --out rendered", func(ctx context.Context, _ []string) error {
		target, in, err := a.offline(ctx)
		if err != nil {
			return err
		}
		var templates map[string][]byte
		if target.Spec.Provider.Cloud() != nil {
			if templates, err = aws.Render(&in.Cluster, provider.NeedsOf(target.Desired)); err != nil {
				return err
			}
		}
		return render.Write(dir, target.Desired, templates)
	})
	c.Flags().StringVar(&dir, "out", "", "the directory to write to")
	_ = c.MarkFlagRequired("out")
	return c
}
