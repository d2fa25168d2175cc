package ec2

import (
	"context"
	"fmt"
	"strings"

	api "k8s.io/cri-api/pkg/apis/runtime/v1"

	"slipway/internal/aws/awsapi"
	"slipway/internal/aws/awsname"
)

// RegistryLogin implements host.Cloud.
func (*Instance) RegistryLogin(ctx context.Context, image string) (*api.AuthConfig, error) {
	if _, _, isECR := awsname.ParseECR(image); !isECR {
		return nil, nil
	}
	return ecrLogin(ctx, image)
}

// ecrLogin returns the login of the instance's role for an image in ECR.
func ecrLogin(ctx context.Context, image string) (*api.AuthConfig, error) {
	_, region, isECR := awsname.ParseECR(image)
	if !isECR {
		return nil, fmt.Errorf("%s is not in ECR", image)
	}
	cfg, err := awsapi.InstanceConfig(ctx, region)
	if err != nil {
		return nil, err
	}
	user, password, err := awsapi.ECRLogin(ctx, cfg)
	return &api.AuthConfig{Username: user, Password: password}, err
}

// ECRCredentials answers kubelet as its credential provider.
func ECRCredentials(ctx context.Context, image string) (any, error) {
	login, err := ecrLogin(ctx, image)
	if err != nil {
		return nil, err
	}
	registry, _, _ := strings.Cut(image, "/")
	return map[string]any{
		"apiVersion":   "credentialprovider.kubelet.k8s.io/v1",
		"kind":         "CredentialProviderResponse",
		"cacheKeyType": "Registry",
		"auth":         map[string]any{registry: map[string]string{"username": login.Username, "password": login.Password}},
	}, nil
}
