package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"slipway/internal/cluster/plan"
)

func (a *app) validateCommand() *cobra.Command {
	c := command("validate", "Check a spec, offline", "slipway validate -f prod.yaml -f snippets/", func(ctx context.Context, _ []string) error {
		target, in, err := a.offline(ctx)
		if err != nil {
			return err
		}
		if _, err := stacksOf(&in.Cluster, target); err != nil {
			return err
		}
		nodes := 0
		for _, pool := range target.Pools {
			nodes += pool.Size
		}
		_, err = fmt.Printf("%s is valid: Kubernetes %s on %s, %s.\n", in.Cluster.Metadata.Name, target.Kubernetes, target.Spec.Provider.Name(),
			plan.Count(nodes, "node"))
		if unread := len(target.Recorder.Secrets); a.withoutSecrets && unread > 0 {
			fmt.Printf("Not checked: the content of %s.\n", plan.Count(unread, "secret source"))
		}
		return err
	})
	c.Flags().BoolVar(&a.withoutSecrets, "without-secrets", false, "read no secret, and miss none; for a pull request")
	return c
}
