package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"slipway/internal/cli/progress"
	"slipway/internal/cluster"
	"slipway/internal/provider"
	"slipway/internal/provider/local"
)

func (a *app) doctorCommand() *cobra.Command {
	return a.withState(command("doctor", "Say what this machine, or the spec's hosts, lack", "slipway doctor -f prod.yaml", func(ctx context.Context, _ []string) error {
		findings, err := a.diagnose(ctx)
		for _, finding := range findings {
			switch {
			case finding.Err == nil:
				fmt.Println(progress.Paint(os.Stdout, progress.Green, "ok"), finding.Subject)
			case finding.IsWarning:
				fmt.Printf("%s  %s: %v\n", progress.Paint(os.Stdout, progress.Yellow, "!"), finding.Subject, finding.Err)
			default:
				fmt.Printf("%s  %s: %v\n", progress.Paint(os.Stdout, progress.Red, "x"), finding.Subject, finding.Err)
				err = errors.New("something is missing; see above")
			}
		}
		return err
	}))
}

// diagnose checks what the spec's provider needs; with no spec, what local needs.
func (a *app) diagnose(ctx context.Context) ([]provider.Finding, error) {
	if !a.hasSpec() {
		return local.Doctor(ctx), nil
	}
	in, store, err := a.checked(ctx)
	if err != nil {
		return nil, err
	}
	if in.Cluster.Spec.Provider.Local != nil {
		return local.Doctor(ctx), nil // Opening the cluster would need the engine that may be missing.
	}
	c, err := cluster.Open(ctx, a.at(store), &in.Cluster)
	if err != nil {
		return nil, err
	}
	return c.Doctor(ctx, &in.Cluster)
}
