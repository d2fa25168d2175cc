package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"slipway/internal/cluster/plan"
)

func (a *app) validateCommand() *cobra.Command {
	return command("validate", "Check a spec, offline", "slipway validate -f prod.yaml -f snippets/", func(ctx context.Context, _ []string) error {
		target, in, err := a.offline(ctx)
		if err != nil {
			return err
		}
		nodes := 0
		for _, pool := range target.Pools {
			nodes += pool.Size
		}
		_, err = fmt.Printf("%s is valid: Kubernetes %s on %s, %s.\n", in.Cluster.Metadata.Name, target.Kubernetes, target.Spec.Provider.Name(), plan.Count(nodes, "node"))
		return err
	})
}
