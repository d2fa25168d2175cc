// Package template builds a cluster's CloudFormation templates. It calls nothing.
package template

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"sigs.k8s.io/yaml"
)

// Template is what one stack holds.
type Template struct {
	AWSTemplateFormatVersion string
	Description              string
	Metadata                 map[string]any       `json:",omitempty"`
	Parameters               map[string]Parameter `json:",omitempty"`
	Resources                map[string]*Resource
	Outputs                  map[string]Output `json:",omitempty"`
}

// Parameter stands for a value that is not known yet. A template that is deployed has none.
type Parameter struct{ Type string }

// Output is a value that later stacks and the CLI read.
type Output struct{ Value Value }

// Resource is one thing in a stack.
type Resource struct {
	Type                string
	DependsOn           []string       `json:",omitempty"`
	DeletionPolicy      string         `json:",omitempty"`
	UpdateReplacePolicy string         `json:",omitempty"`
	Metadata            map[string]any `json:",omitempty"`
	Properties          any
}

// Value is a string, or a function that gives one.
type Value any

func ref(name string) Value { return map[string]string{"Ref": name} }

func attribute(resource, name string) Value {
	return map[string][]string{"Fn::GetAtt": {resource, name}}
}

func newTemplate(description string) *Template {
	return &Template{AWSTemplateFormatVersion: "2010-09-09", Description: description,
		Parameters: map[string]Parameter{}, Resources: map[string]*Resource{}, Outputs: map[string]Output{}}
}

type properties interface{ kind() string }

// add returns a reference to the new resource.
func (t *Template) add(name string, p properties, after ...string) Value {
	t.Resources[name] = &Resource{Type: "AWS::" + p.kind(), DependsOn: after, Properties: p}
	return ref(name)
}

func (t *Template) output(name string, value Value) Value {
	t.Outputs[name] = Output{value}
	return value
}

// known returns the value, or a parameter in its place while it is empty.
func (t *Template) known(value, parameter string) Value {
	if value != "" {
		return value
	}
	t.Parameters[parameter] = Parameter{"String"}
	return ref(parameter)
}

// pinZones tells linters that zones are named on purpose: a subnet or a volume must never move.
func (t *Template) pinZones() {
	t.Metadata = map[string]any{"cfn-lint": map[string]any{"config": map[string]any{"ignore_checks": []string{"W3010"}}}}
}

// Parse reads a template that CloudFormation gives back.
func Parse(body string) (*Template, error) {
	var t Template
	if json.Unmarshal([]byte(body), &t) == nil {
		return &t, nil
	}
	err := yaml.Unmarshal([]byte(body), &t) // Somebody else has deployed it.
	return &t, err
}

// Body is the template as it is sent. It is all ASCII, since CloudFormation
// gives any other character back as a question mark.
func (t *Template) Body() string {
	data, _ := json.MarshalIndent(t, "", "  ") // Plain data.
	var body strings.Builder
	for _, r := range string(data) {
		if r <= unicode.MaxASCII {
			body.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&body, `\u%04x`, unit)
		}
	}
	return body.String()
}

// YAML is the template for people.
func (t *Template) YAML() []byte { return toYAML(t) }

func toYAML(value any) []byte {
	data, _ := yaml.Marshal(value) // Plain data.
	return data
}

type tag struct {
	Key, Value        string
	PropagateAtLaunch *bool `json:",omitempty"`
}

func tagList(sets ...map[string]string) []tag {
	all := map[string]string{}
	for _, set := range sets {
		maps.Copy(all, set)
	}
	var list []tag
	for _, key := range slices.Sorted(maps.Keys(all)) {
		list = append(list, tag{Key: key, Value: all[key]})
	}
	return list
}

// logicalName turns ecr.api into EcrApi, and 10.0.0.0/8 into 10x0x0x0x8.
func logicalName(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	for i, word := range words {
		if i > 0 && unicode.IsDigit(rune(word[0])) {
			words[i] = "x" + word
		} else {
			words[i] = strings.ToUpper(word[:1]) + word[1:]
		}
	}
	return strings.Join(words, "")
}

func sortedSet(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }
