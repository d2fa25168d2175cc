package cli

import (
	"context"
	"fmt"
	"path"

	"github.com/spf13/cobra"

	"slipway/internal/cluster"
)

func (a *app) listCommand() *cobra.Command {
	return a.withState(a.withOutput(command("list", "List the clusters in a state directory", "slipway list", func(context.Context, []string) error {
		if len(a.files) > 0 {
			store, _, err := a.locate()
			if err != nil {
				return err
			}
			a.state = path.Dir(store.Dir)
		}
		clusters, err := cluster.List(a.state, a.board)
		if err != nil {
			return err
		}
		if a.output == "json" {
			return printJSON(map[string]any{"clusters": clusters})
		}
		rows := [][]string{{"NAME", "PROVIDER", "KUBERNETES", "NODES"}}
		for _, c := range clusters {
			rows = append(rows, []string{c.Name, c.Provider, c.Kubernetes, fmt.Sprint(c.Nodes)})
		}
		return printTable(rows)
	})))
}
