package compile

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// fields is a part of a document whose Go type is not worth importing.
type fields = map[string]any

// mappings returns the elements of a list; nil for one that is no mapping.
func mappings(parent fields, name string) []fields {
	list, _ := parent[name].([]any)
	result := make([]fields, len(list))
	for i, item := range list {
		result[i], _ = item.(fields)
	}
	return result
}

func text(parent fields, names ...string) string {
	value, _, _ := unstructured.NestedString(parent, names...)
	return value
}

func toYAML(documents ...any) []byte {
	var text []byte
	for i, document := range documents {
		if i > 0 {
			text = append(text, "---\n"...)
		}
		text = append(text, must(yaml.Marshal(document))...)
	}
	return text
}

func toJSON(value any) []byte { return append(must(json.MarshalIndent(value, "", "  ")), '\n') }

// must is for encoding plain data into memory, which cannot fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
