package iam

import (
	"cmp"
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"sigs.k8s.io/aws-iam-authenticator/pkg/token"
)

// ExecCredential returns a token for kubectl, signed with the standard chain's
// credentials or with those of a role that they may assume.
func ExecCredential(ctx context.Context, clusterID, region, role string) (string, error) {
	cfg, err := config.LoadDefaultConfig(ctx, config.WithRegion(region),
		config.WithAssumeRoleCredentialOptions(func(o *stscreds.AssumeRoleOptions) { o.TokenProvider = token.StdinStderrTokenProvider }))
	if err != nil {
		return "", err
	}
	cfg.Region = cmp.Or(cfg.Region, "us-east-1")
	if role != "" {
		cfg.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(cfg), role))
	}
	if _, err := cfg.Credentials.Retrieve(ctx); err != nil {
		return "", fmt.Errorf("no AWS credentials could be had; set AWS_PROFILE, or run aws sso login: %w", err)
	}
	generator, err := token.NewGenerator(false, false)
	if err != nil {
		return "", err
	}
	signed, err := generator.GetWithSTS(clusterID, sts.NewFromConfig(cfg))
	return generator.FormatJSON(signed), err
}
