package resolve

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"slipway/internal/config/document"
	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
)

func readAddons(addons []spec.Addon, problems *problem.List) []Manifest {
	var manifests []Manifest
	for _, addon := range addons {
		for i, written := range addon.Manifests {
			at := addon.At.Field("manifests").Item(i)
			files, err := document.Files(spec.LocalPath(at, written))
			if strings.Contains(written, "://") {
				problems.Errorf(at, "is an address; save the manifest as a file, so that it cannot change unseen")
			} else if err != nil {
				problems.Errorf(at, "%s: %v", spec.LocalPath(at, written), err)
			}
			for _, file := range files {
				data, err := document.ReadFile(file)
				if err != nil {
					problems.Errorf(at, "%s: %v", file, err)
				}
				manifests = append(manifests, ParseManifests(addon.Name, file, data, problems)...)
			}
		}
	}
	checkDistinct(manifests, problems)
	return manifests
}

// ParseManifests reads the Kubernetes objects of one file.
func ParseManifests(addon, file string, data []byte, problems *problem.List) []Manifest {
	var manifests []Manifest
	var add func(fields map[string]any, at problem.Place)
	add = func(fields map[string]any, at problem.Place) {
		object := &unstructured.Unstructured{Object: fields}
		if items, isList := fields["items"].([]any); isList && strings.HasSuffix(object.GetKind(), "List") {
			for i, item := range items {
				inner, _ := item.(map[string]any)
				add(inner, at.Field("items").Item(i))
			}
			return
		}
		if object.GetAPIVersion() == "" || object.GetKind() == "" || object.GetName() == "" {
			problems.Errorf(at, "is not a Kubernetes object; it needs apiVersion, kind and metadata.name")
			return
		}
		manifests = append(manifests, Manifest{addon, at, object})
	}
	for _, doc := range document.Parse(file, data, problems) {
		var fields map[string]any
		doc.Decode(&fields, problems)
		add(fields, doc.At)
	}
	return manifests
}

func checkDistinct(manifests []Manifest, problems *problem.List) {
	first := map[string]problem.Place{}
	for _, m := range manifests {
		key := fmt.Sprint(m.Object.GroupVersionKind().GroupKind(), m.Object.GetNamespace(), "/", m.Object.GetName())
		if at, repeated := first[key]; repeated {
			problems.Errorf(m.At, "duplicate %s %s; the first is at %s", m.Object.GetKind(), m.Object.GetName(), at)
		}
		first[key] = m.At
	}
}
