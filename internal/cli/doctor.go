package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"slipway/internal/cli/progress"
	"slipway/internal/cluster"
	"slipway/internal/config/spec"
	"slipway/internal/state"
)

func (a *app) doctorCommand() *cobra.Command {
	return a.withState(command("doctor", "Say what this machine, or the spec's hosts, lack", "slipway doctor -f prod.yaml", func(ctx context.Context, _ []string) error {
		var given *spec.Cluster
		var store state.Store
		if a.hasSpec() {
			in, found, err := a.checked(ctx)
			if err != nil {
				return err
			}
			given, store = &in.Cluster, found
		}
		findings, err := cluster.Doctor(ctx, store, given, a.board)
		for _, finding := range findings {
			if finding.Err == nil {
				fmt.Println(progress.Paint(os.Stdout, progress.Green, "ok"), finding.Subject)
				continue
			}
			fmt.Printf("%s  %s: %v\n", progress.Paint(os.Stdout, progress.Red, "x"), finding.Subject, finding.Err)
			err = errors.New("something is missing; see above")
		}
		return err
	}))
}
