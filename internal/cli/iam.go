package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"slipway/internal/iam"
	"slipway/internal/spec"
)

func (a *app) tokenCommand() *cobra.Command {
	var clusterID, region, role string
	c := command("token", "Print a token for IAM sign-in, as kubectl's credential plugin", "slipway token --cluster-id prod --region eu-west-1", func(ctx context.Context, _ []string) error {
		if clusterID == "" {
			signIn, err := a.signIn(ctx, a.hasSpec())
			if err != nil {
				return err
			}
			clusterID, region = signIn.ClusterID, cmp.Or(region, signIn.Region)
		}
		credential, err := iam.ExecCredential(ctx, clusterID, region, role)
		if err == nil {
			_, err = fmt.Println(credential)
		}
		return err
	})
	c.Flags().StringVarP(&clusterID, "cluster-id", "i", "", "what the token is for (default: from the spec or the state)")
	c.Flags().StringVar(&region, "region", "", "the region whose STS is to verify it")
	c.Flags().StringVar(&role, "role", "", "the ARN of a role to assume first")
	return a.withCluster(c)
}

func (a *app) signIn(ctx context.Context, fromSpec bool) (*spec.AWSSignIn, error) {
	if !fromSpec {
		c, err := a.existing(ctx)
		if err != nil {
			return nil, err
		}
		return c.SignIn()
	}
	in, _, err := a.checked(ctx)
	if err != nil {
		return nil, err
	}
	if in.Cluster.Spec.Authentication.AWS == nil {
		return nil, errors.New("the spec has no IAM sign-in; add authentication.aws")
	}
	return in.Cluster.Spec.Authentication.AWS, nil
}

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
	return parent("access", "Check IAM sign-in", a.withCluster(a.withOutput(withArgs(1, check))))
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
