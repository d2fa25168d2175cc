package spec

import (
	"encoding/json"
	"reflect"

	"github.com/invopop/jsonschema"
)

// Schema returns the JSON Schema of Slipway's input documents.
func Schema() ([]byte, error) {
	reflector := jsonschema.Reflector{Anonymous: true, Mapper: scalarSchema, LookupComment: fieldDoc}
	type documents struct {
		Cluster Cluster
		Snippet Snippet
	}
	definitions := reflector.Reflect(documents{}).Definitions
	delete(definitions, "documents")
	object := &jsonschema.Schema{Type: "object", Required: []string{"kind"}, Properties: jsonschema.NewProperties()}
	object.Properties.Set("kind", &jsonschema.Schema{Enum: []any{"Secret", "ConfigMap"}})
	// An Overlay may leave out what is required and write null anywhere, so only its top is described.
	overlay := &jsonschema.Schema{Type: "object", Required: []string{"apiVersion", "kind"}, Properties: jsonschema.NewProperties(),
		AdditionalProperties: jsonschema.FalseSchema}
	overlay.Properties.Set("apiVersion", &jsonschema.Schema{Enum: []any{APIVersion}})
	overlay.Properties.Set("kind", &jsonschema.Schema{Enum: []any{"Overlay"}})
	overlay.Properties.Set("metadata", &jsonschema.Schema{Ref: "#/$defs/Metadata"})
	overlay.Properties.Set("spec", &jsonschema.Schema{Type: "object", Description: "What to merge over the Cluster's spec."})
	return json.MarshalIndent(&jsonschema.Schema{
		Version:     jsonschema.Version,
		Title:       "Slipway input",
		OneOf:       []*jsonschema.Schema{{Ref: "#/$defs/Cluster"}, {Ref: "#/$defs/Snippet"}, overlay, object},
		Definitions: definitions,
	}, "", "  ")
}

func fieldDoc(t reflect.Type, name string) string {
	if t.Kind() != reflect.Struct {
		return ""
	}
	field, _ := t.FieldByName(name)
	return field.Tag.Get("doc")
}

func scalarSchema(t reflect.Type) *jsonschema.Schema {
	anyOf := func(types ...string) *jsonschema.Schema {
		schema := &jsonschema.Schema{}
		for _, name := range types {
			schema.AnyOf = append(schema.AnyOf, &jsonschema.Schema{Type: name})
		}
		return schema
	}
	switch t {
	case reflect.TypeFor[Mode](), reflect.TypeFor[Portion]():
		return anyOf("string", "integer")
	case reflect.TypeFor[Duration](), reflect.TypeFor[Interval]():
		return &jsonschema.Schema{Type: "string"}
	case reflect.TypeFor[Text]():
		return anyOf("string", "number", "boolean")
	case reflect.TypeFor[Values]():
		return anyOf("string", "number", "boolean", "array")
	default:
		return nil
	}
}
