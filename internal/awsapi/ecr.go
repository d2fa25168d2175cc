package awsapi

import (
	"context"
	"encoding/base64"
	"errors"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecr"
)

var ecrHost = regexp.MustCompile(`^(\d{12})\.dkr\.ecr(?:-fips)?\.([a-z0-9-]+)\.amazonaws\.com(?:\.cn)?(?:/|$)`)

// ParseECR reports whether a registry or an image is in ECR, and where.
func ParseECR(name string) (account, region string, isECR bool) {
	if match := ecrHost.FindStringSubmatch(name); match != nil {
		return match[1], match[2], true
	}
	return "", "", false
}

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
