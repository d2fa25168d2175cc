package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/config"
	"slipway/internal/config/compile"
	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/kube"
)

// Target compiles a spec for this cluster.
func (c *Cluster) Target(ctx context.Context, input *spec.Input, problems *problem.List) (*config.Target, error) {
	return config.For(ctx, c.running(), input, problems)
}

func (c *Cluster) running() config.Running {
	record := c.client.Record()
	running := config.Running{Kubernetes: record.Kubernetes, DigestKey: record.DigestKey, Defaults: record.Defaults, Etcd: record.Etcd, Keyring: record.Keyring,
		EnforcesPolicies: c.client.Applied().Platform.NetworkPolicy != nil,
		ReadObject:       c.readSource, Releases: &releases{Cluster: c}, Cloud: c.client.Backend.Stacks, Pools: map[string]compile.Kept{}}
	for name, pool := range record.Pools {
		running.Pools[name] = compile.Kept{Image: compile.Image{Parameter: pool.ImageParameter, ID: pool.Image}, UserData: pool.UserData}
	}
	return running
}

const readTimeout = 15 * time.Second

// releases implements resolve.Releases.
type releases struct {
	*Cluster
	// down keeps each further chart from waiting for an API that does not answer.
	down error
}

func (r *releases) Secret(ctx context.Context, name string) (map[string][]byte, error) {
	if !r.client.Record().Founded || r.down != nil {
		return nil, r.down
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	data, err := r.readObject(ctx, spec.ObjectKey{Secret: true, ObjectRef: spec.ObjectRef{Namespace: spec.DefaultNamespace, Name: name}})
	r.down = kube.IgnoreNotFound(err)
	return data, r.down
}

func (r *releases) ServeAPI(ctx context.Context) (string, error) {
	if !r.client.Record().Founded {
		return "", nil
	}
	api, err := r.client.API(ctx)
	if err != nil {
		return "", err
	}
	return api.ServeReadOnly(ctx)
}

func (c *Cluster) readSource(ctx context.Context, key spec.ObjectKey) (map[string][]byte, error) {
	if !c.client.Record().Founded {
		return nil, errors.New("the cluster does not exist yet to supply it; add it to the input, as with -f -")
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	values, err := c.readObject(ctx, key)
	if apierrors.IsNotFound(err) {
		return nil, errors.New("the cluster does not have it; create it, or add it to the input")
	} else if err != nil {
		return nil, fmt.Errorf("the cluster cannot be asked: %w; add it to the input", err)
	}
	return values, nil
}

func (c *Cluster) readObject(ctx context.Context, key spec.ObjectKey) (map[string][]byte, error) {
	api, err := c.client.API(ctx)
	if err != nil {
		return nil, err
	}
	if key.Secret && api.HidesSecrets {
		// Whether there is one, a reader may know.
		_, err := api.Core.Secrets(key.Namespace).Get(ctx, key.Name, meta.GetOptions{})
		return nil, cmp.Or(err, errors.New("without the cluster's keys you get no Secret's value"))
	}
	if key.Secret {
		secret, err := api.Core.Secrets(key.Namespace).Get(ctx, key.Name, meta.GetOptions{})
		return secret.Data, err
	}
	configMap, err := api.Core.ConfigMaps(key.Namespace).Get(ctx, key.Name, meta.GetOptions{})
	values := maps.Collect(maps.All(configMap.BinaryData))
	for name, text := range configMap.Data {
		values[name] = []byte(text)
	}
	return values, err
}
