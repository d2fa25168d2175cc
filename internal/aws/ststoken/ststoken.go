// Package ststoken signs the tokens with which an IAM identity signs in to a cluster.
package ststoken

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"golang.org/x/oauth2"
	"sigs.k8s.io/aws-iam-authenticator/pkg/token"
)

// ExecCredential returns a token for kubectl, signed with the standard chain's
// credentials or with those of a role that they may assume.
func ExecCredential(ctx context.Context, clusterID, region, role string) (string, error) {
	generator, signed, err := sign(ctx, clusterID, region, role)
	if err != nil {
		return "", err
	}
	return generator.FormatJSON(signed), nil
}

// Tokens signs with the standard chain's credentials, anew when a token is about to run out.
func Tokens(ctx context.Context, clusterID, region string) oauth2.TokenSource {
	return oauth2.ReuseTokenSourceWithExpiry(nil, tokenFunc(func() (*oauth2.Token, error) {
		_, signed, err := sign(ctx, clusterID, region, "")
		return &oauth2.Token{AccessToken: signed.Token, Expiry: signed.Expiration}, err
	}), 10*time.Minute) // The credentials behind it may end sooner than it does.
}

type tokenFunc func() (*oauth2.Token, error)

func (f tokenFunc) Token() (*oauth2.Token, error) { return f() }

func sign(ctx context.Context, clusterID, region, role string) (generator token.Generator, signed token.Token, err error) {
	cfg, err := config.LoadDefaultConfig(ctx, config.WithRegion(region),
		config.WithAssumeRoleCredentialOptions(func(o *stscreds.AssumeRoleOptions) { o.TokenProvider = token.StdinStderrTokenProvider }))
	if err != nil {
		return nil, signed, err
	}
	cfg.Region = cmp.Or(cfg.Region, "us-east-1")
	if role != "" {
		cfg.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(cfg), role))
	}
	if _, err := cfg.Credentials.Retrieve(ctx); err != nil {
		return nil, signed, fmt.Errorf("no AWS credentials could be had; set AWS_PROFILE, or run aws sso login: %w", err)
	}
	generator, err = token.NewGenerator(false, false)
	if err != nil {
		return nil, signed, err
	}
	signed, err = generator.GetWithSTS(clusterID, sts.NewFromConfig(cfg))
	return generator, signed, err
}
