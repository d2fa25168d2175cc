package spec

import (
	"cmp"
	"encoding/base64"
	"strings"

	"slipway/internal/config/document"
	"slipway/internal/config/problem"
)

// ObjectKey names a Secret or a ConfigMap.
type ObjectKey struct {
	Secret bool
	ObjectRef
}

func (k ObjectKey) String() string {
	if k.Secret {
		return "Secret " + k.ObjectRef.String()
	}
	return "ConfigMap " + k.ObjectRef.String()
}

// object is a v1 Secret or ConfigMap.
type object struct {
	APIVersion string            `json:"apiVersion"`
	Kind       string            `json:"kind"`
	Metadata   map[string]any    `json:"metadata"`
	Type       string            `json:"type"`
	Immutable  bool              `json:"immutable"`
	Data       map[string]string `json:"data"`
	StringData map[string]string `json:"stringData"`
	BinaryData map[string]string `json:"binaryData"`
	Sops       any               `json:"sops"`
}

func (l *loader) loadObject(doc document.Document, kind string) {
	var o object
	doc.Decode(&o, l.problems)
	name, _ := o.Metadata["name"].(string)
	namespace, _ := o.Metadata["namespace"].(string)
	for _, field := range []string{"name", "namespace"} {
		if _, isText := o.Metadata[field].(string); !isText && o.Metadata[field] != nil {
			l.problems.Unreadablef(doc.At.Field("metadata").Field(field), "must be text; put it in quotes")
		}
	}
	key := ObjectKey{kind == "Secret", ObjectRef{name, cmp.Or(namespace, DefaultNamespace)}}
	required(name, doc.At.Field("metadata").Field("name"), l.problems)
	l.names.add(key.String(), doc.At.Field("metadata").Field("name"))
	if o.Sops != nil {
		l.problems.Errorf(doc.At.Field("sops"), "the document is still encrypted; pipe it through sops -d")
		l.problems.Unreadablef(doc.At.Field("data"), "is encrypted")
	}
	values := map[string][]byte{}
	add := func(field string, entries map[string]string, encoded bool) {
		for name, text := range entries {
			values[name] = decodeValue(text, encoded, doc.At.Field(field).Field(name), l.problems)
		}
	}
	add("data", o.Data, key.Secret)
	add("binaryData", o.BinaryData, true)
	add("stringData", o.StringData, false)
	l.input.Objects[key] = values
}

func decodeValue(text string, encoded bool, at problem.Place, problems *problem.List) []byte {
	if !encoded {
		return []byte(text)
	}
	value, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), ""))
	if err != nil {
		problems.Errorf(at, "is not base64; encode it, or put plain text under stringData")
	}
	return value
}
