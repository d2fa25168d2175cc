package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"slipway/internal/config/spec"
)

func schemaCommand() *cobra.Command {
	return command("schema", "Print the JSON Schema of the spec", "slipway schema > slipway.schema.json", func(context.Context, []string) error {
		schema, err := spec.Schema()
		if err == nil {
			_, err = fmt.Printf("%s\n", schema)
		}
		return err
	})
}
