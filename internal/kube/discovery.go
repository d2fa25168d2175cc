package kube

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// resourcesIn returns none for a version that the server does not have.
func (o *Objects) resourcesIn(ctx context.Context, version schema.GroupVersion) ([]meta.APIResource, error) {
	root := "/apis"
	if version.Group == "" {
		root = "/api"
	}
	var list meta.APIResourceList
	err := o.Client.Core.RESTClient().Get().AbsPath(root, version.String()).Do(ctx).Into(&list)
	isSubresource := func(resource meta.APIResource) bool { return strings.Contains(resource.Name, "/") }
	return slices.DeleteFunc(list.APIResources, isSubresource), IgnoreNotFound(err)
}

// Find is Get for an object that may be named in a version of its kind which is no longer served.
// It returns nil if no version has it.
func (o *Objects) Find(ctx context.Context, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	found, err := o.getIfServed(ctx, object)
	kind := object.GroupVersionKind()
	if found != nil || err != nil || kind.Group == "" {
		return found, err
	}
	var group meta.APIGroup
	if err := o.Client.Core.RESTClient().Get().AbsPath("/apis", kind.Group).Do(ctx).Into(&group); err != nil {
		return nil, IgnoreNotFound(err)
	}
	for _, version := range group.Versions {
		if version.Version != kind.Version && found == nil && err == nil {
			other := object.DeepCopy()
			other.SetAPIVersion(version.GroupVersion)
			found, err = o.getIfServed(ctx, other)
		}
	}
	return found, err
}

func (o *Objects) getIfServed(ctx context.Context, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	found, err := o.Get(ctx, object)
	if _, isUnknown := err.(UnknownKindError); isUnknown { //nolint:errorlint // Never wrapped here.
		return nil, nil
	}
	return found, err
}

// Contents lists the objects of every kind in a namespace.
func (o *Objects) Contents(ctx context.Context, namespace string) (contents []unstructured.Unstructured, _ error) {
	var groups meta.APIGroupList
	if err := o.Client.Core.RESTClient().Get().AbsPath("/apis").Do(ctx).Into(&groups); err != nil {
		return nil, err
	}
	versions := []schema.GroupVersion{{Version: "v1"}}
	for _, group := range groups.Groups {
		// The preferred version comes first, but need not have every kind.
		for _, version := range group.Versions {
			versions = append(versions, schema.GroupVersion{Group: group.Name, Version: version.Version})
		}
	}
	listed := map[schema.GroupResource]bool{}
	for _, version := range versions {
		resources, err := o.resourcesIn(ctx, version)
		// While an aggregated server is down, Kubernetes cannot delete its objects either.
		if err != nil && !errors.IsServiceUnavailable(err) {
			return nil, err
		}
		for _, resource := range resources {
			endpoint := version.WithResource(resource.Name)
			isStored := slices.Contains(resource.Verbs, "list") && slices.Contains(resource.Verbs, "delete")
			if !resource.Namespaced || !isStored || listed[endpoint.GroupResource()] {
				continue
			}
			list, err := o.Client.Dynamic.Resource(endpoint).Namespace(namespace).List(ctx, meta.ListOptions{})
			if err != nil {
				return nil, err
			}
			contents, listed[endpoint.GroupResource()] = append(contents, list.Items...), true
		}
	}
	return contents, nil
}
