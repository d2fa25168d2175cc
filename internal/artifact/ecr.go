package artifact

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/aws/aws-sdk-go-v2/service/ecr/types"
)

var ecrHost = regexp.MustCompile(`^(\d{12})\.dkr\.ecr(?:-fips)?\.([a-z0-9-]+)\.amazonaws\.com(?:\.cn)?$`)

// CreateRepositories makes those of the images, if the registry is ECR, which
// takes no push to a repository that does not exist.
func (r Registry) CreateRepositories(ctx context.Context, images []string) error {
	match := ecrHost.FindStringSubmatch(r.Host)
	if match == nil {
		return nil
	}
	cfg, err := config.LoadDefaultConfig(ctx, config.WithRegion(match[2]))
	if err != nil {
		return err
	}
	client, account := ecr.NewFromConfig(cfg), &match[1]
	for _, image := range images {
		ref, err := r.parse(image)
		if err != nil {
			return err
		}
		repository := ref.Context().RepositoryStr()
		// Asking first lets a user who may push, but not create, fill repositories that exist.
		_, err = client.DescribeRepositories(ctx, &ecr.DescribeRepositoriesInput{RegistryId: account, RepositoryNames: []string{repository}})
		if _, isMissing := errors.AsType[*types.RepositoryNotFoundException](err); isMissing {
			_, err = client.CreateRepository(ctx, &ecr.CreateRepositoryInput{RegistryId: account, RepositoryName: &repository})
		}
		if _, exists := errors.AsType[*types.RepositoryAlreadyExistsException](err); err != nil && !exists {
			return fmt.Errorf("cannot make sure of the ECR repository %s: %w", repository, err)
		}
	}
	return nil
}
