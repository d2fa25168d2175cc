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
	"slipway/internal/node/revision"
	"slipway/internal/sys/retry"
)

const homePath = revision.DataDir + "/home.json"

// home is what an instance's user data told it: where its cluster's depot is.
type home struct {
	Format int            `json:"format"`
	Folder awsname.Folder `json:"folder"`
	Pool   string         `json:"pool"`
}

// readHome returns nil off EC2.
func readHome() (*home, error) {
	var h home
	if found, err := readJSON(homePath, &h); !found {
		return nil, err
	}
	return &h, revision.CheckFormat(homePath, h.Format, revision.Format)
}

func (h *home) open(ctx context.Context) (bootstore.Depot, aws.Config, error) {
	cfg, err := awsapi.InstanceConfig(ctx, h.Folder.Region)
	return bootstore.Depot{Folder: bucket.New(cfg, h.Folder)}, cfg, err
}

func openHome(ctx context.Context) (store bootstore.Depot, cfg aws.Config, pool string, err error) {
	h, err := readHome()
	if err != nil || h == nil {
		return store, cfg, "", errors.Join(errors.New("this machine knows no depot"), err)
	}
	store, cfg, err = h.open(ctx)
	return store, cfg, h.Pool, err
}

func (a *Agent) fetchRevision(ctx context.Context, id string) (r *revision.Revision, err error) {
	if a.home == nil {
		return a.link.Fetch(ctx, id)
	}
	store, _, err := a.home.open(ctx)
	if err == nil {
		err = retry.For(ctx, 30*time.Second, time.Second, func(ctx context.Context) (err error) {
			r, err = store.Revision(ctx, a.home.Pool, id)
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
