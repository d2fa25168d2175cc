package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"slipway/internal/aws/ststoken"
	"slipway/internal/config/spec"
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
		credential, err := ststoken.ExecCredential(ctx, clusterID, region, role)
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
	in, err := a.load()
	if err == nil {
		err = in.problems.Err()
	}
	if err != nil {
		return nil, err
	}
	if signIn := in.Cluster.Spec.SignIn(in.Cluster.Metadata.Name); signIn != nil {
		return signIn, nil
	}
	return nil, errors.New("the spec has no IAM sign-in; add authentication.aws")
}
