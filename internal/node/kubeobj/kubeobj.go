// Package kubeobj reads, edits and builds Kubernetes objects. It calls no API.
package kubeobj

import (
	"path"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// Reference returns an object that has only what names it.
func Reference(apiVersion, kind, namespace, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": apiVersion, "kind": kind}}
	object.SetNamespace(namespace)
	object.SetName(name)
	return object
}

// Describe names an object, as in "Deployment default/web".
func Describe(object *unstructured.Unstructured) string {
	return object.GetKind() + " " + path.Join(object.GetNamespace(), object.GetName())
}

// Unstructured converts an object of a Go type.
func Unstructured(object runtime.Object) *unstructured.Unstructured {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		panic(err) // API types always convert.
	}
	return &unstructured.Unstructured{Object: fields}
}

// RunsToItsEnd reports whether an object is a Job or a Pod, which as a hook is waited for until it has ended.
func RunsToItsEnd(object *unstructured.Unstructured) bool {
	kind := object.GroupVersionKind().GroupKind().String()
	return kind == "Job.batch" || kind == "Pod"
}
