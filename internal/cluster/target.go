package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/artifact"
	"slipway/internal/aws/awsvalue"
	"slipway/internal/config/compile"
	"slipway/internal/config/problem"
	"slipway/internal/config/resolve"
	"slipway/internal/config/spec"
	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
)

// Target is a spec, resolved and compiled.
type Target struct {
	*compile.Desired
	Spec *spec.ClusterSpec
	// Bundle is nil if artifacts come from upstream.
	Bundle *artifact.Bundle
}

// Offline compiles a spec without a cluster, a network or a container engine.
func Offline(ctx context.Context, input *spec.Input, problems *problem.List) (*Target, error) {
	return build(ctx, input, compile.Inputs{DigestKey: "offline"}, false, nil, problems)
}

// WithArtifacts is Offline, but for reading the spec's bundle or mirror, which must be there.
func WithArtifacts(ctx context.Context, input *spec.Input, problems *problem.List) (*Target, error) {
	return build(ctx, input, compile.Inputs{DigestKey: "offline"}, true, nil, problems)
}

// Target compiles a spec for this cluster.
func (c *Cluster) Target(ctx context.Context, input *spec.Input, problems *problem.List) (*Target, error) {
	return build(ctx, input, compile.Inputs{Kubernetes: c.record.Kubernetes, DigestKey: c.record.DigestKey}, true, outside{c}, problems)
}

// build takes the version in force, if any, from inputs.
func build(ctx context.Context, input *spec.Input, inputs compile.Inputs, needsBundle bool, beyond resolve.Outside, problems *problem.List) (*Target, error) {
	target := &Target{Spec: &input.Cluster.Spec}
	candidates := []versions.Kubernetes{inputs.Kubernetes}
	if location := bundleLocation(located(target.Spec)); location != "" && (needsBundle || !artifact.IsAddress(location)) {
		var err error
		if target.Bundle, err = artifact.Open(ctx, location); err == nil {
			candidates = append(candidates, target.Bundle.Kubernetes)
		} else if needsBundle {
			problems.Errorf(target.Spec.Artifacts.At, "%v", err)
		} else {
			problems.Warnf(target.Spec.Artifacts.At, "%v", err) // It may be about to be made from this very spec.
		}
	}
	inputs.Spec, inputs.Kubernetes = input, versions.Choose(target.Spec.Kubernetes.Wanted(), candidates...)
	if target.Spec.Provider.EKS != nil {
		inputs.Kubernetes.Patch = versions.AnyPatch // AWS chooses it.
	}
	inputs.Addons = resolve.Resolve(ctx, input, beyond, problems)
	target.Desired = compile.Compile(inputs, problems)
	return target, problems.Err()
}

func bundleLocation(s *spec.ClusterSpec) string {
	if location := s.Artifacts.Bundle + s.Artifacts.Mirror; location != "" {
		return location
	}
	return os.Getenv("SLIPWAY_BUNDLE")
}

// Registry returns the spec's private registry.
func (t *Target) Registry() artifact.Registry {
	registry := t.Spec.Registry
	login, _ := t.Pools[0].Revision.File(paths.RegistryLogin)
	return artifact.Registry{Host: registry.Host(), Insecure: registry.Insecure, CA: registry.CAValue.Data, DockerConfig: login.Content}
}

// outside implements resolve.Outside.
type outside struct{ *Cluster }

func (o outside) Object(ctx context.Context, key spec.ObjectKey) (map[string][]byte, error) {
	if !o.record.Founded {
		return nil, errors.New("the cluster does not exist yet to supply it; add it to the input, as with -f -")
	}
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	values, err := o.readObject(ctx, key)
	if apierrors.IsNotFound(err) {
		return nil, errors.New("the cluster does not have it; create it, or add it to the input")
	} else if err != nil {
		return nil, fmt.Errorf("the cluster cannot be asked: %w; add it to the input", err)
	}
	return values, nil
}

func (o outside) readObject(ctx context.Context, key spec.ObjectKey) (map[string][]byte, error) {
	client, err := o.api(ctx)
	if err != nil {
		return nil, err
	}
	if key.Secret {
		secret, err := client.Core.Secrets(key.Namespace).Get(ctx, key.Name, meta.GetOptions{})
		return secret.Data, err
	}
	configMap, err := client.Core.ConfigMaps(key.Namespace).Get(ctx, key.Name, meta.GetOptions{})
	values := maps.Collect(maps.All(configMap.BinaryData))
	for name, text := range configMap.Data {
		values[name] = []byte(text)
	}
	return values, err
}

func (outside) Pin(ctx context.Context, remote revision.Remote) (revision.Remote, error) {
	return awsvalue.Pin(ctx, remote)
}
