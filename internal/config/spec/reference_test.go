package spec_test

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"slipway/internal/config/document"
	"slipway/internal/config/spec"
)

var update = flag.Bool("update", false, "rewrite docs/reference.md")

const (
	referencePath = "../../../docs/reference.md"
	regenerate    = "go test ./internal/config/spec -run TestReferenceIsCurrent -update"
	introduction  = `# Spec reference

<!-- Generated from the types in internal/config/spec by: %s -->

Input is YAML or JSON: one [Cluster](#cluster), any number of [Overlays](teams.md#environments) and [Snippets](#snippet), and ordinary v1
Secrets and ConfigMaps. Relative paths start at the file that holds them. Required fields are in bold.

A file may have %d MiB, %d levels of nesting and, with its aliases expanded, %d values.

| Type | Written as |
|---|---|
| text | Any single value, taken as typed: ~1.30~ stays ~1.30~. |
| duration | A number and a unit: ~30s~, ~10m~, ~1h30m~. |
| mode | Octal: ~"0644"~, ~0644~ or ~0o644~. A bare ~644~ or ~420~ is refused as ambiguous. |
`
)

func TestReferenceIsCurrent(t *testing.T) {
	want := reference(t)
	if *update {
		if err := os.WriteFile(referencePath, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(referencePath)
	if diff := cmp.Diff(want, string(got)); diff != "" || err != nil {
		t.Errorf("run %s; error %v; -want +got:\n%s", regenerate, err, diff)
	}
}

// reference has a section for each struct, in the order of first mention.
func reference(t *testing.T) string {
	t.Helper()
	var page strings.Builder
	fmt.Fprintf(&page, strings.ReplaceAll(introduction, "~", "`"), regenerate, document.MaxBytes>>20, document.MaxDepth, document.MaxValues)
	sections := []reflect.Type{reflect.TypeFor[spec.Cluster](), reflect.TypeFor[spec.Snippet]()}
	for i := 0; i < len(sections); i++ {
		fmt.Fprintf(&page, "\n## %s\n\n| Field | Type | Meaning |\n|---|---|---|\n", sections[i].Name())
		for _, field := range reflect.VisibleFields(sections[i]) {
			name, _, optional := strings.Cut(field.Tag.Get("json"), ",")
			if name == "" || name == "-" {
				continue
			}
			if field.Tag.Get("doc") == "" {
				t.Errorf("%s.%s has no doc tag", sections[i].Name(), field.Name)
			}
			name = "`" + name + "`"
			if !optional {
				name = "**" + name + "**"
			}
			fmt.Fprintf(&page, "| %s | %s | %s |\n", name, typeName(field.Type, &sections), markdown.Replace(field.Tag.Get("doc")))
		}
	}
	return page.String()
}

var markdown = strings.NewReplacer("|", `\|`, "*", `\*`, "<", `\<`, "$", `\$`, "~", `\~`)

var scalarNames = map[reflect.Type]string{
	reflect.TypeFor[string](): "text", reflect.TypeFor[spec.Text](): "text", reflect.TypeFor[spec.Values](): "text, or a list of it",
	reflect.TypeFor[int](): "number", reflect.TypeFor[bool](): "true or false", reflect.TypeFor[any](): "anything",
	reflect.TypeFor[spec.Duration](): "duration", reflect.TypeFor[spec.Interval](): "duration",
	reflect.TypeFor[spec.Mode](): "mode", reflect.TypeFor[spec.Portion](): "number or percentage",
}

func typeName(t reflect.Type, sections *[]reflect.Type) string {
	switch {
	case scalarNames[t] != "":
		return scalarNames[t]
	case t.Kind() == reflect.Pointer:
		return typeName(t.Elem(), sections)
	case t.Kind() == reflect.Slice:
		return "list of " + typeName(t.Elem(), sections)
	case t.Kind() == reflect.Map:
		return "mapping to " + typeName(t.Elem(), sections)
	case !slices.Contains(*sections, t):
		*sections = append(*sections, t)
	}
	return fmt.Sprintf("[%s](#%s)", t.Name(), strings.ToLower(t.Name()))
}
