package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"slipway/internal/node/kubeobj"
)

// Objects works on objects of any kind. It asks the server only about the API
// groups that it meets.
type Objects struct {
	Client *Client

	mu    sync.Mutex
	kinds map[schema.GroupVersionKind]meta.APIResource
}

// UnknownKindError says that the server does not serve a kind, or not yet.
type UnknownKindError struct{ Kind schema.GroupVersionKind }

func (e UnknownKindError) Error() string {
	return fmt.Sprintf("the cluster has no kind %s in %s; add its CustomResourceDefinition", e.Kind.Kind, e.Kind.GroupVersion())
}

func (o *Objects) resourceOf(ctx context.Context, kind schema.GroupVersionKind) (meta.APIResource, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if resource, ok := o.kinds[kind]; ok {
		return resource, nil
	}
	resources, err := o.resourcesIn(ctx, kind.GroupVersion())
	if err != nil {
		return meta.APIResource{}, err
	}
	if o.kinds == nil {
		o.kinds = map[schema.GroupVersionKind]meta.APIResource{}
	}
	for _, resource := range resources {
		o.kinds[kind.GroupVersion().WithKind(resource.Kind)] = resource
	}
	if resource, ok := o.kinds[kind]; ok {
		return resource, nil
	}
	return meta.APIResource{}, UnknownKindError{kind}
}

// locate finds an object's endpoint, and settles its namespace.
func (o *Objects) locate(ctx context.Context, object *unstructured.Unstructured) (dynamic.ResourceInterface, error) {
	resource, err := o.resourceOf(ctx, object.GroupVersionKind())
	if err != nil {
		return nil, err
	}
	if !resource.Namespaced {
		object.SetNamespace("")
	} else if object.GetNamespace() == "" {
		object.SetNamespace(meta.NamespaceDefault)
	}
	return o.Client.Dynamic.Resource(object.GroupVersionKind().GroupVersion().WithResource(resource.Name)).Namespace(object.GetNamespace()), nil
}

// Get returns the live form of an object, or nil.
func (o *Objects) Get(ctx context.Context, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	endpoint, err := o.locate(ctx, object)
	if err != nil {
		return nil, err
	}
	live, err := endpoint.Get(ctx, object.GetName(), meta.GetOptions{})
	if errors.IsNotFound(err) {
		return nil, nil
	}
	return live, err
}

// Apply is a server-side apply. A dry run returns what would be stored.
func (o *Objects) Apply(ctx context.Context, object *unstructured.Unstructured, dryRun bool) (*unstructured.Unstructured, error) {
	endpoint, err := o.locate(ctx, object)
	if err != nil {
		return nil, err
	}
	options := meta.ApplyOptions{FieldManager: FieldManager, Force: true}
	if dryRun {
		options.DryRun = []string{meta.DryRunAll}
	}
	return endpoint.Apply(ctx, object.GetName(), object, options)
}

// ApplyTyped is Apply for an object of a Go type, with its kind filled in.
func (o *Objects) ApplyTyped(ctx context.Context, object runtime.Object) error {
	_, err := o.Apply(ctx, kubeobj.Unstructured(object), false)
	return err
}

// Create makes an object that is not there.
func (o *Objects) Create(ctx context.Context, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	endpoint, err := o.locate(ctx, object)
	if err != nil {
		return nil, err
	}
	return endpoint.Create(ctx, object, meta.CreateOptions{FieldManager: FieldManager})
}

// Update replaces the whole of an object.
func (o *Objects) Update(ctx context.Context, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	endpoint, err := o.locate(ctx, object)
	if err != nil {
		return nil, err
	}
	return endpoint.Update(ctx, object, meta.UpdateOptions{FieldManager: FieldManager})
}

// List returns the objects of a kind in one namespace, if the kind has namespaces.
func (o *Objects) List(ctx context.Context, apiVersion, kind, namespace string, options meta.ListOptions) ([]unstructured.Unstructured, error) {
	sample := &unstructured.Unstructured{Object: map[string]any{"apiVersion": apiVersion, "kind": kind}}
	sample.SetNamespace(namespace)
	endpoint, err := o.locate(ctx, sample)
	if err != nil {
		return nil, err
	}
	list, err := endpoint.List(ctx, options)
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// ListAll is List for every namespace.
func (o *Objects) ListAll(ctx context.Context, apiVersion, kind string, options meta.ListOptions) ([]unstructured.Unstructured, error) {
	typed := schema.FromAPIVersionAndKind(apiVersion, kind)
	resource, err := o.resourceOf(ctx, typed)
	if err != nil {
		return nil, err
	}
	list, err := o.Client.Dynamic.Resource(typed.GroupVersion().WithResource(resource.Name)).List(ctx, options)
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// Patch merges fields into an object that is not Slipway's to apply, so an apply of it leaves them alone.
func (o *Objects) Patch(ctx context.Context, object *unstructured.Unstructured, fields map[string]any) error {
	endpoint, err := o.locate(ctx, object)
	if err != nil {
		return err
	}
	patch, _ := json.Marshal(fields) // Plain data.
	_, err = endpoint.Patch(ctx, object.GetName(), types.MergePatchType, patch, meta.PatchOptions{FieldManager: FieldManager + "-rotate"})
	return IgnoreNotFound(err)
}

// Log returns a container's output.
func (o *Objects) Log(ctx context.Context, namespace, pod string, options *core.PodLogOptions) (string, error) {
	request := o.Client.Core.RESTClient().Get().Namespace(namespace).Resource("pods").Name(pod).SubResource("log")
	log, err := request.VersionedParams(options, parameters).DoRaw(ctx)
	return string(log), err
}

// Delete removes an object, if it is there.
func (o *Objects) Delete(ctx context.Context, object *unstructured.Unstructured) error {
	endpoint, err := o.locate(ctx, object)
	if _, unknown := err.(UnknownKindError); unknown { //nolint:errorlint // Never wrapped here.
		return nil
	} else if err != nil {
		return err
	}
	return IgnoreNotFound(endpoint.Delete(ctx, object.GetName(), meta.DeleteOptions{PropagationPolicy: new(meta.DeletePropagationBackground)}))
}

// IsPassing reports whether a request that failed may succeed as it is, later.
func IsPassing(err error) bool {
	if errors.IsInternalError(err) {
		return strings.Contains(err.Error(), "webhook") || strings.Contains(err.Error(), "etcd") // A malformed object is a 500 too.
	}
	return !errors.IsInvalid(err) && !errors.IsBadRequest(err) && !errors.IsForbidden(err) && !errors.IsNotFound(err)
}
