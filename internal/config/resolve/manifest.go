package resolve

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"slipway/internal/config/chart"
	"slipway/internal/config/document"
	"slipway/internal/config/problem"
)

// Manifest is one object of an add-on.
type Manifest struct {
	Addon  string
	At     problem.Place
	Object *unstructured.Unstructured
	// Keep is set if it stays in the cluster when it leaves the spec.
	Keep bool
	// Last is set if it is written only once all else has changed, and the cluster is well.
	Last bool
	// Hidden holds the values in it that are not to be shown.
	Hidden chart.Hidden
}

// Key is the same for two manifests of one object.
func (m Manifest) Key() string {
	return fmt.Sprint(m.Object.GroupVersionKind().GroupKind(), m.Object.GetNamespace(), "/", m.Object.GetName())
}

// ManifestsOf turns objects of Slipway's own into those of an add-on.
func ManifestsOf(addon string, at problem.Place, objects []map[string]any) []Manifest {
	manifests := make([]Manifest, len(objects))
	for i, object := range objects {
		manifests[i] = Manifest{Addon: addon, At: at, Object: &unstructured.Unstructured{}}
		encoded, err := json.Marshal(object)
		if err := errors.Join(err, json.Unmarshal(encoded, manifests[i].Object)); err != nil {
			panic(err) // They are plain data, and have a kind.
		}
	}
	return manifests
}

// ParseManifests reads the Kubernetes objects of one file.
func ParseManifests(addon, file string, data []byte, problems *problem.List) (manifests []Manifest) {
	for _, doc := range document.Parse(file, data, problems) {
		var fields map[string]any
		doc.Decode(&fields, problems)
		manifests = append(manifests, objectsIn(addon, fields, doc.At, problems)...)
	}
	return manifests
}

// parsePrinted reads what helm or kustomize printed, by the YAML rules that those go by.
// Its lines are in no file, so every object stands at the add-on's place.
func parsePrinted(addon string, at problem.Place, printed string, problems *problem.List) (manifests []Manifest) {
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(printed))
	for {
		var raw json.RawMessage
		var fields map[string]any
		err := decoder.Decode(&raw)
		if errors.Is(err, io.EOF) {
			return manifests
		}
		if err != nil || yaml.Unmarshal(raw, &fields) != nil {
			problems.Errorf(at, "makes a document that is no YAML mapping") // The cause may quote a secret.
			return manifests
		}
		if len(fields) == 0 {
			continue
		}
		var flaws problem.List
		for _, manifest := range objectsIn(addon, fields, at, &flaws) {
			manifest.At = at
			manifests = append(manifests, manifest)
		}
		if flaws.Err() != nil {
			problems.Errorf(at, "makes an object that lacks apiVersion, kind or metadata.name; its kind is %v", fields["kind"])
		}
	}
}

// objectsIn returns one object, or the items of a list.
func objectsIn(addon string, fields map[string]any, at problem.Place, problems *problem.List) (manifests []Manifest) {
	object := &unstructured.Unstructured{Object: fields}
	if items, isList := fields["items"].([]any); isList && strings.HasSuffix(object.GetKind(), "List") {
		for i, item := range items {
			inner, _ := item.(map[string]any)
			manifests = append(manifests, objectsIn(addon, inner, at.Field("items").Item(i), problems)...)
		}
		return manifests
	}
	if object.GetAPIVersion() == "" || object.GetKind() == "" || object.GetName() == "" {
		problems.Errorf(at, "is not a Kubernetes object; it needs apiVersion, kind and metadata.name")
		return nil
	}
	return []Manifest{{Addon: addon, At: at, Object: object}}
}
