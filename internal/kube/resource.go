package kube

import (
	"context"
	"net/http"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
)

// Resource is a typed client of the objects T, whose list is an L. It has the methods of client-go's own,
// which would link the types of every API group into the agent.
type Resource[T, L any] struct {
	group           rest.Interface
	name, namespace string
}

func (r Resource[T, L]) request(verb string) *rest.Request {
	return r.group.Verb(verb).UseProtobufAsDefault().NamespaceIfScoped(r.namespace, r.namespace != "").Resource(r.name)
}

// send returns an empty value, and never nil, with an error.
func send[V any](ctx context.Context, request *rest.Request, options runtime.Object) (*V, error) {
	answer := new(V)
	return answer, request.VersionedParams(options, parameters).Do(ctx).Into(any(answer).(runtime.Object))
}

// Get returns one object.
func (r Resource[T, L]) Get(ctx context.Context, name string, options meta.GetOptions) (*T, error) {
	return send[T](ctx, r.request(http.MethodGet).Name(name), &options)
}

// List returns those that the options select.
func (r Resource[T, L]) List(ctx context.Context, options meta.ListOptions) (*L, error) {
	return send[L](ctx, r.request(http.MethodGet), &options)
}

// Watch streams the changes of those that the options select.
func (r Resource[T, L]) Watch(ctx context.Context, options meta.ListOptions) (watch.Interface, error) {
	options.Watch = true
	return r.request(http.MethodGet).VersionedParams(&options, parameters).Watch(ctx)
}

// Create stores a new object.
func (r Resource[T, L]) Create(ctx context.Context, object *T, options meta.CreateOptions) (*T, error) {
	return send[T](ctx, r.request(http.MethodPost).Body(object), &options)
}

// Update replaces an object, or a subresource of it, unless it has changed since it was read.
func (r Resource[T, L]) Update(ctx context.Context, object *T, options meta.UpdateOptions, subresource ...string) (*T, error) {
	name := any(object).(meta.Object).GetName()
	return send[T](ctx, r.request(http.MethodPut).Name(name).SubResource(subresource...).Body(object), &options)
}

// Patch changes an object, or a subresource of it.
func (r Resource[T, L]) Patch(ctx context.Context, name string, kind types.PatchType, patch []byte, options meta.PatchOptions,
	subresource ...string) (*T, error) {
	request := r.request(http.MethodPatch).SetHeader("Content-Type", string(kind))
	return send[T](ctx, request.Name(name).SubResource(subresource...).Body(patch), &options)
}

// Delete removes an object.
func (r Resource[T, L]) Delete(ctx context.Context, name string, options meta.DeleteOptions) error {
	return r.request(http.MethodDelete).Name(name).Body(&options).Do(ctx).Error()
}

// DeleteCollection removes the objects that selection selects.
func (r Resource[T, L]) DeleteCollection(ctx context.Context, options meta.DeleteOptions, selection meta.ListOptions) error {
	return r.request(http.MethodDelete).VersionedParams(&selection, parameters).Body(&options).Do(ctx).Error()
}
