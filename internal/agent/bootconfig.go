package agent

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"slipway/internal/agent/host"
	"slipway/internal/aws/awsapi"
	"slipway/internal/aws/awsname"
	"slipway/internal/aws/bootstore"
	"slipway/internal/aws/bucket"
	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
	"slipway/internal/node/stored"
	"slipway/internal/sys/retry"
)

const bootConfigPath = paths.DataDir + "/home.json"

// bootConfig is what an instance's user data told it: where its cluster's boot store is.
type bootConfig struct {
	Format int            `json:"format"`
	Folder awsname.Folder `json:"folder"`
	Pool   string         `json:"pool"`
}

// readBootConfig returns nil off EC2.
func readBootConfig() (*bootConfig, error) {
	var config bootConfig
	if found, err := readJSON(bootConfigPath, &config); !found {
		return nil, err
	}
	return &config, stored.CheckFormat(bootConfigPath, config.Format, revision.Format)
}

func (config *bootConfig) open(ctx context.Context) (bootstore.Store, aws.Config, error) {
	cfg, err := awsapi.InstanceConfig(ctx, config.Folder.Region)
	return bootstore.Store{Folder: bucket.New(cfg, config.Folder)}, cfg, err
}

func openBootStore(ctx context.Context) (store bootstore.Store, cfg aws.Config, pool string, err error) {
	config, err := readBootConfig()
	if err != nil || config == nil {
		return store, cfg, "", errors.Join(errors.New("this machine knows no boot store"), err)
	}
	store, cfg, err = config.open(ctx)
	return store, cfg, config.Pool, err
}

func (a *Agent) fetchRevision(ctx context.Context, id string) (r *revision.Revision, err error) {
	if a.bootConfig == nil {
		return a.link.Fetch(ctx, id)
	}
	store, _, err := a.bootConfig.open(ctx)
	if err == nil {
		err = retry.For(ctx, 30*time.Second, time.Second, func(ctx context.Context) (err error) {
			r, err = store.Revision(ctx, a.bootConfig.Pool, id)
			return err
		})
	}
	return r, err
}

// ECRCredentials answers kubelet as its credential provider.
func ECRCredentials(ctx context.Context, image string) (any, error) {
	login, err := host.ECRLogin(ctx, image)
	if err != nil {
		return nil, err
	}
	registry, _, _ := strings.Cut(image, "/")
	return map[string]any{"apiVersion": "credentialprovider.kubelet.k8s.io/v1", "kind": "CredentialProviderResponse", "cacheKeyType": "Registry",
		"auth": map[string]any{registry: map[string]string{"username": login.Username, "password": login.Password}}}, nil
}
