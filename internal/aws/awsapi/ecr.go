package awsapi

import (
	"context"
	"encoding/base64"
	"errors"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecr"
)

// ECRLogin returns a login, good for twelve hours, to the registries of cfg's region.
func ECRLogin(ctx context.Context, cfg aws.Config) (user, password string, err error) {
	out, err := ecr.NewFromConfig(cfg).GetAuthorizationToken(ctx, &ecr.GetAuthorizationTokenInput{})
	if err != nil {
		return "", "", Explain(err)
	}
	if len(out.AuthorizationData) == 0 {
		return "", "", errors.New("ECR gave no login")
	}
	pair, err := base64.StdEncoding.DecodeString(aws.ToString(out.AuthorizationData[0].AuthorizationToken))
	user, password, _ = strings.Cut(string(pair), ":")
	return user, password, err
}
