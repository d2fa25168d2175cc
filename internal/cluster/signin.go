package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"slipway/internal/cluster/observe"
	"slipway/internal/config/builtin"
	"slipway/internal/config/compile"
	"slipway/internal/config/iam"
	"slipway/internal/config/spec"
)

// SignIn returns the IAM settings in force.
func (c *Cluster) SignIn() (*spec.AWSSignIn, error) {
	if signIn := c.client.Applied().SignIn(c.Name()); signIn != nil {
		return signIn, nil
	}
	return nil, fmt.Errorf("the cluster %s has no IAM sign-in; add authentication.aws to its spec, and apply", c.Name())
}

func (c *Cluster) signInWarnings(ctx context.Context) []string {
	if signIn := c.client.Applied().Authentication.AWS; signIn == nil || !slices.Contains(signIn.BackendMode, iam.EKSConfigMap) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	configMap, err := c.client.AWSAuth(ctx)
	if err == nil {
		_, err = iam.ParseAWSAuth(configMap.Data)
	}
	if err != nil {
		return strings.Split(err.Error(), "\n")
	}
	return nil
}

// Backends reads what the authenticator's backends hold now.
func (c *Cluster) Backends(ctx context.Context) ([]iam.Backend, error) {
	signIn, err := c.SignIn()
	if err != nil {
		return nil, err
	}
	backends := signIn.Backends()
	for i, declared := range backends {
		read := map[string]func(context.Context) (iam.Backend, error){iam.EKSConfigMap: c.readAWSAuth, iam.CRD: c.readMappingObjects}[declared.Name]
		if declared.Name == iam.AccessEntries {
			continue // They are in a stack, as last applied.
		} else if read == nil {
			read = c.readMappingFile
		}
		if backends[i], err = read(ctx); err != nil {
			return nil, fmt.Errorf("cannot read the %s backend: %w; --offline asks the spec alone", declared.Name, err)
		}
		backends[i].Name = declared.Name
	}
	return backends, nil
}

func (c *Cluster) readAWSAuth(ctx context.Context) (iam.Backend, error) {
	configMap, err := c.client.AWSAuth(ctx)
	if err != nil {
		return iam.Backend{}, err
	}
	backend, err := iam.ParseAWSAuth(configMap.Data)
	if err != nil {
		c.client.Warn(err.Error())
	}
	return backend, nil
}

func (c *Cluster) readMappingObjects(ctx context.Context) (backend iam.Backend, err error) {
	api, err := c.client.API(ctx)
	if err != nil {
		return backend, err
	}
	resource := schema.GroupVersionResource{Group: builtin.MappingGroup, Version: builtin.MappingVersion, Resource: builtin.MappingResource}
	list, err := api.Dynamic.Resource(resource).List(ctx, meta.ListOptions{})
	if err != nil {
		return backend, err
	}
	for _, item := range list.Items {
		var mapping iam.Mapping
		mapping.ARN, _, _ = unstructured.NestedString(item.Object, "status", "canonicalARN")
		mapping.Username, _, _ = unstructured.NestedString(item.Object, "spec", "username")
		mapping.Groups, _, _ = unstructured.NestedStringSlice(item.Object, "spec", "groups")
		backend.Mappings = append(backend.Mappings, mapping)
	}
	return backend, nil
}

func (c *Cluster) readMappingFile(ctx context.Context) (iam.Backend, error) {
	seen, err := observe.Nodes(ctx, c.client)
	if err != nil {
		return iam.Backend{}, err
	}
	nodes := seen.Nodes.ControlPlane()
	if len(nodes) == 0 {
		return iam.Backend{}, errors.New("no control-plane node can be reached")
	}
	file, _ := nodes[0].Seen.Revision.File(compile.MappingFile)
	if found, edited := nodes[0].Seen.Facts.Edited[compile.MappingFile]; edited {
		file.Content = found.Content
	}
	return iam.ParseFile(file.Content)
}
