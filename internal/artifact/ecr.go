package artifact

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/aws/aws-sdk-go-v2/service/ecr/types"
	"github.com/google/go-containerregistry/pkg/authn"

	"slipway/internal/aws/awsapi"
	"slipway/internal/aws/awsname"
)

// CreateRepositories makes those of the images, if the registry is ECR, which
// takes no push to a repository that does not exist.
func (r Registry) CreateRepositories(ctx context.Context, images []string) error {
	account, region, isECR := awsname.ParseECR(r.Host)
	if !isECR {
		return nil
	}
	cfg, err := awsapi.Config(ctx, region)
	if err != nil {
		return err
	}
	client := ecr.NewFromConfig(cfg)
	for _, image := range images {
		ref, err := r.parse(image)
		if err != nil {
			return err
		}
		if ref.Context().RegistryStr() != r.Host {
			continue
		}
		repository := ref.Context().RepositoryStr()
		// Asking first lets a user who may push, but not create, fill repositories that exist.
		_, err = client.DescribeRepositories(ctx, &ecr.DescribeRepositoriesInput{RegistryId: &account, RepositoryNames: []string{repository}})
		if _, isMissing := errors.AsType[*types.RepositoryNotFoundException](err); isMissing {
			_, err = client.CreateRepository(ctx, &ecr.CreateRepositoryInput{RegistryId: &account, RepositoryName: &repository})
		}
		if _, exists := errors.AsType[*types.RepositoryAlreadyExistsException](err); err != nil && !exists {
			return fmt.Errorf("cannot make sure of the ECR repository %s: %w", repository, awsapi.Explain(err))
		}
	}
	return nil
}

// ecrKeychain logs in to ECR with the AWS credentials, so that it needs no Docker helper.
type ecrKeychain struct{ ctx context.Context }

// Resolve implements authn.Keychain.
func (k ecrKeychain) Resolve(target authn.Resource) (authn.Authenticator, error) {
	_, region, isECR := awsname.ParseECR(target.RegistryStr())
	if !isECR {
		return authn.Anonymous, nil
	}
	cfg, err := awsapi.Config(k.ctx, region)
	if err != nil {
		return nil, err
	}
	user, password, err := awsapi.ECRLogin(k.ctx, cfg)
	return &authn.Basic{Username: user, Password: password}, err
}
