package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"slipway/internal/config/iam"
)

func (a *app) accessCommand() *cobra.Command {
	var offline bool
	check := command("check ARN", "Say who an AWS identity would be, and which backend decides", "slipway access check arn:aws:sts::111122223333:assumed-role/Admin/ana --offline",
		func(ctx context.Context, args []string) error {
			backends, err := a.backends(ctx, offline)
			if err != nil {
				return err
			}
			decision, err := iam.Decide(args[0], backends)
			if err != nil {
				return err
			}
			if a.output == "json" {
				return printJSON(decision)
			}
			return printTable([][]string{{"USERNAME", "GROUPS", "BACKEND"}, {decision.Username, cmp.Or(strings.Join(decision.Groups, ","), "-"), decision.Backend}})
		})
	check.Flags().BoolVar(&offline, "offline", false, "ask the spec alone, not the cluster")
	return parent("access", "Check IAM sign-in", a.withCluster(a.withOutput(withOneArg(check))))
}

func (a *app) backends(ctx context.Context, offline bool) ([]iam.Backend, error) {
	if offline {
		signIn, err := a.signIn(ctx, a.name == "" || a.hasSpec())
		if err != nil {
			return nil, err
		}
		return signIn.Backends(), nil
	}
	c, err := a.existing(ctx)
	if err != nil {
		return nil, err
	}
	return c.Backends(ctx)
}
