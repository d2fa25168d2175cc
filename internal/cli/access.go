package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"slipway/internal/cluster"
	"slipway/internal/config/iam"
)

func (a *app) accessCommand() *cobra.Command {
	var offline bool
	check := command("check ARN", "Say who an AWS identity would be, and which backend decides",
		"slipway access check arn:aws:sts::111122223333:assumed-role/Admin/ana --offline",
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
			return printTable([][]string{{"USERNAME", "GROUPS", "BACKEND"},
				{decision.Username, cmp.Or(strings.Join(decision.Groups, ","), "-"), decision.Backend}})
		})
	check.Flags().BoolVar(&offline, "offline", false, "ask the spec alone, not the cluster")
	return parent("access", "List and revoke administrators, and check IAM sign-in", a.withCluster(a.withOutput(withOneArg(check))), a.adminsCommand(),
		a.revokeCommand())
}

func (a *app) adminsCommand() *cobra.Command {
	return a.withCluster(a.withOutput(command("list", "List the administrators' kubeconfigs that can be revoked", "slipway access list --name prod", func(ctx context.Context, _ []string) error {
		c, err := a.existing(ctx)
		if err != nil {
			return err
		}
		admins, err := c.Admins(ctx)
		if err != nil {
			return err
		}
		if a.output == "json" {
			return printJSON(admins)
		}
		return printAdmins(admins)
	})))
}

func printAdmins(admins []cluster.Admin) error {
	rows := [][]string{{"HOLDER", "EXPIRES", "BINDING"}}
	for _, admin := range admins {
		rows = append(rows, []string{admin.Holder, admin.Expires.Format(time.RFC3339), admin.Binding})
	}
	return printTable(rows)
}

func (a *app) revokeCommand() *cobra.Command {
	return a.withCluster(a.withYes(withOneArg(command("revoke HOLDER|BINDING", "Take the rights of a holder's kubeconfigs away, or of one",
		"slipway access revoke ana@laptop",
		func(ctx context.Context, args []string) error {
			return a.changing(ctx, "access revoke", func(ctx context.Context, c *cluster.Cluster, _ *input) error {
				admins, err := c.AdminsCalled(ctx, args[0])
				if err != nil {
					return err
				}
				if err := errors.Join(printAdmins(admins), a.confirm(ctx, "Revoke these?")); err != nil {
					return err
				}
				return c.Revoke(ctx, admins)
			})
		}))))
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
