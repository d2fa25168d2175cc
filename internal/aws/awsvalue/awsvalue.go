// Package awsvalue reads Secrets Manager and Parameter Store. The CLI asks
// only for versions; nodes ask for the values.
package awsvalue

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"slipway/internal/aws/awsapi"
	"slipway/internal/node/revision"
)

// Pin returns the reference with its region and current version filled in.
func Pin(ctx context.Context, ref revision.Remote, options ...func(*config.LoadOptions) error) (revision.Remote, error) {
	cfg, err := load(ctx, ref, options)
	if err != nil {
		return ref, err
	}
	ref.Region = cfg.Region
	if ref.Parameter {
		// Without decryption, a SecureString's value stays unreadable here.
		out, err := ssm.NewFromConfig(cfg).GetParameter(ctx, &ssm.GetParameterInput{Name: &ref.Name})
		if err != nil {
			return ref, explain(ref, err)
		}
		ref.Version = strconv.FormatInt(out.Parameter.Version, 10)
		return ref, nil
	}
	out, err := secretsmanager.NewFromConfig(cfg).DescribeSecret(ctx, &secretsmanager.DescribeSecretInput{SecretId: &ref.Name})
	if err != nil {
		return ref, explain(ref, err)
	}
	for version, stages := range out.VersionIdsToStages {
		if slices.Contains(stages, "AWSCURRENT") && out.DeletedDate == nil {
			ref.Version = version
			return ref, nil
		}
	}
	return ref, fmt.Errorf("%s has no current value", Describe(ref))
}

// Read returns the value.
func Read(ctx context.Context, ref revision.Remote, options ...func(*config.LoadOptions) error) ([]byte, error) {
	cfg, err := load(ctx, ref, options)
	if err != nil {
		return nil, err
	}
	if ref.Parameter {
		name := ref.Name
		if ref.Version != "" {
			name += ":" + ref.Version
		}
		out, err := ssm.NewFromConfig(cfg).GetParameter(ctx, &ssm.GetParameterInput{Name: &name, WithDecryption: aws.Bool(true)})
		if err != nil {
			return nil, explain(ref, err)
		}
		return []byte(aws.ToString(out.Parameter.Value)), nil
	}
	input := &secretsmanager.GetSecretValueInput{SecretId: &ref.Name}
	if ref.Version != "" {
		input.VersionId = &ref.Version
	}
	out, err := secretsmanager.NewFromConfig(cfg).GetSecretValue(ctx, input)
	if err != nil {
		return nil, explain(ref, err)
	}
	if out.SecretString != nil {
		out.SecretBinary = []byte(*out.SecretString)
	}
	return pick(ref, out.SecretBinary)
}

// ErrContent marks a value that was read but does not fit. Asking again is of no use.
var ErrContent = errors.New("unusable value")

func pick(ref revision.Remote, value []byte) ([]byte, error) {
	if ref.Key == "" {
		return value, nil
	}
	var object map[string]json.RawMessage
	if json.Unmarshal(value, &object) != nil {
		return nil, fmt.Errorf("%w: %s is not a JSON object, so it has no key %q", ErrContent, Describe(ref), ref.Key)
	}
	raw, ok := object[ref.Key]
	if !ok {
		return nil, fmt.Errorf("%w: %s has no key %q", ErrContent, Describe(ref), ref.Key)
	}
	var text string
	if json.Unmarshal(raw, &text) == nil {
		return []byte(text), nil
	}
	return raw, nil
}

// Describe names the reference in a message.
func Describe(ref revision.Remote) string {
	if ref.Parameter {
		return "AWS parameter " + ref.Name
	}
	return "AWS secret " + ref.Name
}

func load(ctx context.Context, ref revision.Remote, options []func(*config.LoadOptions) error) (aws.Config, error) {
	if parsed, err := arn.Parse(ref.Name); err == nil && ref.Region == "" {
		ref.Region = parsed.Region
	}
	cfg, err := config.LoadDefaultConfig(ctx, append(slices.Clone(options), config.WithRegion(ref.Region))...)
	if err == nil && cfg.Region == "" {
		err = fmt.Errorf("%s has no region; add region, or set AWS_REGION", Describe(ref))
	}
	return cfg, err
}

func explain(ref revision.Remote, err error) error {
	if awsapi.HasCode(err, "ResourceNotFoundException", "ParameterNotFound") {
		return fmt.Errorf("%s does not exist; check its name and region", Describe(ref))
	}
	return fmt.Errorf("cannot read %s: %w", Describe(ref), awsapi.Explain(err))
}
