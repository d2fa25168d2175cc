package spec

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"slipway/internal/config/document"
	"slipway/internal/config/problem"
)

// Documents are Slipway's own as they were written: the Cluster with its Overlays merged, and then the Snippets that it uses.
type Documents []document.Flat

// YAML returns them as one stream.
func (d Documents) YAML() ([]byte, error) {
	var texts [][]byte
	for _, doc := range d {
		text, err := doc.YAML()
		if err != nil {
			return nil, err
		}
		texts = append(texts, text)
	}
	return bytes.Join(texts, []byte("---\n")), nil
}

// Print returns the input's Documents. As they come from several files, each relative path is made to start at the working directory.
func (in *Input) Print() ([]byte, error) {
	moved := map[problem.Position]string{}
	for _, field := range in.pathFields() {
		if path := *field.Path; path != "" && !strings.HasPrefix(path, "~/") && LocalPath(field.At, ".") != "." {
			moved[field.At.Position()] = field.Local()
		}
	}
	var documents Documents
	for _, doc := range in.Documents {
		documents = append(documents, doc.Map(func(value document.Flat) document.Flat {
			if path, isPath := moved[value.At]; isPath {
				return value.WithText(path)
			}
			return value
		}))
	}
	return documents.YAML()
}

// PrintStored returns a spec as the state holds it, with its defaults filled in and without its Snippets.
func PrintStored(name string, stored *ClusterSpec) ([]byte, error) {
	data, err := json.Marshal(Cluster{APIVersion: APIVersion, Kind: "Cluster", Metadata: Metadata{Name: name}, Spec: *stored})
	if err != nil {
		return nil, err
	}
	var problems problem.List
	parsed := document.Parse("the stored spec", data, &problems)
	if err := problems.Err(); err != nil {
		return nil, err
	}
	return respell(parsed[0].Flatten(&problems), reflect.TypeFor[Cluster]()).YAML()
}

// respell turns a value of type t from the JSON of the state, where modes and durations are numbers, into that of a spec.
func respell(value document.Flat, t reflect.Type) document.Flat {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	number, _ := strconv.ParseInt(value.Text, 10, 64)
	switch t {
	case reflect.TypeFor[Mode]():
		return value.WithText(fmt.Sprintf("%04o", number))
	case reflect.TypeFor[Duration](), reflect.TypeFor[Interval]():
		return value.WithText(time.Duration(number).String())
	}
	value.Quoted = false
	for i, child := range value.Children {
		inner := t
		if t.Kind() == reflect.Struct {
			inner = document.Fields(t)[child.Key].Type
		} else if t.Kind() != reflect.Interface {
			inner = t.Elem()
		}
		value.Children[i] = respell(child, inner)
	}
	return value
}
