// Package awsapi sets AWS clients up, and puts their errors into plain words.
package awsapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/smithy-go"
)

// Config returns that of the standard credential chain. With no region given,
// it has the chain's own, if any.
func Config(ctx context.Context, region string) (aws.Config, error) {
	cfg, err := Load(ctx, config.WithRegion(region))
	if err != nil {
		return cfg, err
	}
	if _, err := cfg.Credentials.Retrieve(ctx); err != nil {
		return cfg, fmt.Errorf("no AWS credentials could be had; set AWS_PROFILE, or run aws sso login: %w", err)
	}
	return cfg, nil
}

// InstanceConfig returns that of the instance's role, whatever other credentials the node has.
func InstanceConfig(ctx context.Context, region string) (aws.Config, error) {
	return Load(ctx, config.WithRegion(region), config.WithSharedConfigFiles([]string{}), config.WithSharedCredentialsFiles([]string{}),
		config.WithCredentialsProvider(instanceRole))
}

// Metadata is the instance's service. The SDK would give it half a second, too little on a busy node.
var Metadata = imds.New(imds.Options{HTTPClient: &http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{}}, DisableDefaultTimeout: true})

var instanceRole = aws.NewCredentialsCache(ec2rolecreds.New(func(o *ec2rolecreds.Options) { o.Client = Metadata }),
	func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = 5 * time.Minute })

// Load reads the standard settings, and calls nothing.
func Load(ctx context.Context, options ...func(*config.LoadOptions) error) (aws.Config, error) {
	// A large cluster is throttled for a while, which the default of three tries does not outlast.
	patient := config.WithRetryer(func() aws.Retryer {
		return retry.NewStandard(func(o *retry.StandardOptions) {
			o.MaxAttempts, o.RateLimiter = 8, ratelimit.None
		})
	})
	return config.LoadDefaultConfig(ctx, append(options, patient)...)
}

// HasCode reports whether AWS answered with one of the error codes.
func HasCode(err error, codes ...string) bool {
	answer, ok := errors.AsType[smithy.APIError](err)
	return ok && slices.Contains(codes, answer.ErrorCode())
}

// IsDenied reports whether a policy forbade the call.
func IsDenied(err error) bool {
	return HasCode(err, "AccessDenied", "AccessDeniedException", "UnauthorizedOperation", "Forbidden")
}

// actions names the permissions that are not called as their operations are.
var actions = map[string]string{"s3:HeadBucket": "s3:ListBucket", "s3:ListObjectsV2": "s3:ListBucket",
	"s3:ListObjectVersions": "s3:ListBucketVersions", "s3:PutPublicAccessBlock": "s3:PutBucketPublicAccessBlock"}

// Explain returns an SDK call's error with the action's name and without request ids.
func Explain(err error) error {
	call, ok := errors.AsType[*smithy.OperationError](err)
	if _, isDone := errors.AsType[explained](err); !ok || isDone || errors.Is(err, context.Canceled) {
		return err
	}
	action := strings.TrimSuffix(strings.ToLower(strings.ReplaceAll(call.ServiceID, " ", "")), "v2") + ":" + call.OperationName
	if permission, differs := actions[action]; differs {
		action = permission
	}
	switch answer, answered := errors.AsType[smithy.APIError](err); {
	case IsDenied(err):
		return explained{"AWS denied " + action + "; allow it to the identity in use", err}
	case answered:
		return explained{fmt.Sprintf("%s: %s: %s", action, answer.ErrorCode(), answer.ErrorMessage()), err}
	default:
		return explained{fmt.Sprintf("%s: %v", action, call.Err), err}
	}
}

type explained struct {
	text  string
	cause error
}

func (e explained) Error() string { return e.text }
func (e explained) Unwrap() error { return e.cause }
