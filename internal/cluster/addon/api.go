// Package addon changes Kubernetes objects, waits until they are ready, and
// puts them back if they do not get there.
package addon

import (
	"context"
	"errors"
	"fmt"

	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"slipway/internal/node/kubeobj"
)

// Reader is what it takes to judge objects. kube.Objects is one.
type Reader interface {
	// Get returns nil for an object that is not there.
	Get(ctx context.Context, object *unstructured.Unstructured) (*unstructured.Unstructured, error)
	// Find is Get in whichever version of its kind the API serves. With none, the object is not there.
	Find(ctx context.Context, object *unstructured.Unstructured) (*unstructured.Unstructured, error)
	List(ctx context.Context, apiVersion, kind, namespace string, options meta.ListOptions) ([]unstructured.Unstructured, error)
	ListAll(ctx context.Context, apiVersion, kind string, options meta.ListOptions) ([]unstructured.Unstructured, error)
	// Contents lists all that deleting a namespace deletes.
	Contents(ctx context.Context, namespace string) ([]unstructured.Unstructured, error)
}

// API is what it takes to change them.
type API interface {
	Reader
	Apply(ctx context.Context, object *unstructured.Unstructured, dryRun bool) (*unstructured.Unstructured, error)
	Create(ctx context.Context, object *unstructured.Unstructured) (*unstructured.Unstructured, error)
	Update(ctx context.Context, object *unstructured.Unstructured) (*unstructured.Unstructured, error)
	Delete(ctx context.Context, object *unstructured.Unstructured) error
	Log(ctx context.Context, namespace, pod string, options *core.PodLogOptions) (string, error)
}

// Refusal names the object that an error of the API is about. For a Secret it drops the message, which may quote a value.
func Refusal(object *unstructured.Unstructured, err error) error {
	_, isFromAPI := errors.AsType[*apierrors.StatusError](err)
	isAboutNamespace := apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, core.NamespaceTerminatingCause)
	if object.GetKind() == "Secret" && isFromAPI && !isAboutNamespace {
		reason := apierrors.ReasonForError(err)
		if reason == meta.StatusReasonUnknown {
			reason = meta.StatusReasonInvalid
		}
		err = fmt.Errorf("the API refuses it as %s", reason)
	}
	return fmt.Errorf("%s: %w", kubeobj.Describe(object), err)
}

func list[T any](ctx context.Context, api Reader, apiVersion, kind, namespace string, options meta.ListOptions) ([]T, error) {
	objects, err := api.List(ctx, apiVersion, kind, namespace, options)
	if err != nil {
		return nil, err
	}
	typed := make([]T, len(objects))
	for i, object := range objects {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &typed[i]); err != nil {
			return nil, err
		}
	}
	return typed, nil
}

func listNodes(ctx context.Context, api Reader) ([]core.Node, error) {
	return list[core.Node](ctx, api, "v1", "Node", "", meta.ListOptions{})
}

func textAt(fields map[string]any, path ...string) string {
	text, _, _ := unstructured.NestedString(fields, path...)
	return text
}

func numberAt(object *unstructured.Unstructured, path ...string) int64 {
	number, _, _ := unstructured.NestedInt64(object.Object, path...)
	return number
}

func isSet(object *unstructured.Unstructured, path ...string) bool {
	set, _, _ := unstructured.NestedBool(object.Object, path...)
	return set
}

// mappingsAt returns the items of a list, not copies of them.
func mappingsAt(object *unstructured.Unstructured, path ...string) []map[string]any {
	field, _, _ := unstructured.NestedFieldNoCopy(object.Object, path...)
	items, _ := field.([]any)
	var mappings []map[string]any
	for _, item := range items {
		if mapping, ok := item.(map[string]any); ok {
			mappings = append(mappings, mapping)
		}
	}
	return mappings
}
