package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"slipway/internal/cluster"
)

type listOutput struct {
	Clusters []cluster.Summary `json:"clusters"`
}

func (a *app) listCommand() *cobra.Command {
	return a.withState(a.withOutput(command("list", "List the clusters whose state is in one place", "slipway list", func(ctx context.Context, _ []string) error {
		if len(a.files) > 0 {
			in, err := a.load()
			if err != nil {
				return err
			}
			a.state = a.stateOf(in)
		}
		clusters, err := cluster.List(ctx, a.state, a.board)
		if err != nil {
			return err
		}
		if a.output == "json" {
			return printJSON(listOutput{clusters})
		}
		rows := [][]string{{"NAME", "PROVIDER", "KUBERNETES", "NODES"}}
		for _, c := range clusters {
			rows = append(rows, []string{c.Name, c.Provider, c.Kubernetes, fmt.Sprint(c.Nodes)})
		}
		return printTable(rows)
	})))
}
