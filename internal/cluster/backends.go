package cluster

import (
	"context"
	"errors"
	"fmt"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"slipway/internal/config/compile"
	"slipway/internal/config/iam"
)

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
	live, err := c.awsAuth(ctx)
	if err != nil {
		return iam.Backend{}, err
	}
	backend, err := iam.ParseAWSAuth(live.Data)
	if err != nil {
		c.reporter.Warn(err.Error())
	}
	return backend, nil
}

func (c *Cluster) readMappingObjects(ctx context.Context) (backend iam.Backend, err error) {
	client, err := c.api(ctx)
	if err != nil {
		return backend, err
	}
	resource := schema.GroupVersionResource{Group: compile.MappingGroup, Version: compile.MappingVersion, Resource: compile.MappingResource}
	list, err := client.Dynamic.Resource(resource).List(ctx, meta.ListOptions{})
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
	o, err := c.observe(ctx)
	if err != nil {
		return iam.Backend{}, err
	}
	nodes := o.controlPlane()
	if len(nodes) == 0 {
		return iam.Backend{}, errors.New("no control-plane node can be reached")
	}
	file, _ := nodes[0].seen.Revision.File(compile.MappingFile)
	if found, edited := nodes[0].seen.Facts.Edited[compile.MappingFile]; edited {
		file.Content = found.Content
	}
	return iam.ParseFile(file.Content)
}
