package cli

import (
	"context"

	"github.com/spf13/cobra"

	"slipway/internal/cli/render"
	"slipway/internal/config"
	"slipway/internal/config/spec"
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
		templates, err := stacksOf(&in.Cluster, target)
		if err != nil {
			return err
		}
		return render.Write(dir, target.Desired, templates)
	})
	c.Flags().StringVar(&dir, "out", "", "the directory to write to")
	_ = c.MarkFlagRequired("out")
	return c
}

// stacksOf returns the CloudFormation templates; none off AWS.
func stacksOf(cluster *spec.Cluster, target *config.Target) (map[string][]byte, error) {
	if target.Spec.Provider.Cloud() == nil {
		return nil, nil
	}
	return aws.Render(cluster, provider.NeedsOf(target.Desired))
}
