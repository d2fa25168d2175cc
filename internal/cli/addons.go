package cli

import (
	"context"
	"path"

	"github.com/spf13/cobra"

	"slipway/internal/state"
)

type addonsOutput struct {
	Objects []state.Object `json:"objects"`
}

func (a *app) addonsCommand() *cobra.Command {
	return a.withCluster(a.withOutput(command("addons", "List the objects that add-ons brought, and that leave with them", "slipway addons --name prod", func(ctx context.Context, _ []string) error {
		c, err := a.existing(ctx)
		if err != nil {
			return err
		}
		if a.output == "json" {
			return printJSON(addonsOutput{append([]state.Object{}, c.Addons()...)})
		}
		rows := [][]string{{"ADD-ON", "KIND", "OBJECT"}}
		for _, object := range c.Addons() {
			rows = append(rows, []string{object.Addon, object.Kind, path.Join(object.Namespace, object.Name)})
		}
		return printTable(rows)
	})))
}
