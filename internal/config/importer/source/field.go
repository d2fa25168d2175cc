// Package source holds other tools' documents and keeps account of each field.
// Reading a field does not settle it: unless it is marked as carried over, it is listed.
package source

import (
	"slices"
	"strconv"
	"strings"

	"slipway/internal/config/document"
	"slipway/internal/config/problem"
)

// Field is a value of a source document. A nil Field is one that is not there,
// and answers every question with nothing.
type Field struct {
	At problem.Place

	value    document.Value
	children []*Field
	file     *file

	carried, refused bool
	reason           string
}

// Get follows a dotted path, in any letter case. Of several paths it takes the first that is there.
func (f *Field) Get(paths ...string) *Field {
	for _, path := range paths {
		found := f
		for key := range strings.SplitSeq(path, ".") {
			found = found.Key(key)
		}
		if found != nil {
			return found
		}
	}
	return nil
}

// Key returns one entry of a mapping, by its exact name or else in any letter case.
func (f *Field) Key(name string) *Field {
	var found *Field
	for _, child := range f.Entries() {
		if child.Name() == name || (found == nil && strings.EqualFold(child.Name(), name)) {
			found = child
		}
	}
	return found
}

// Name is the field's key.
func (f *Field) Name() string {
	if f == nil {
		return ""
	}
	return strings.TrimSpace(f.value.Key)
}

// Shape tells a single value, a list and a mapping apart.
func (f *Field) Shape() document.Shape {
	if f == nil {
		return document.Null
	}
	return f.value.Shape
}

var shapeNames = map[document.Shape]string{document.Single: "a single value", document.List: "a list", document.Mapping: "a mapping"}

func (f *Field) expect(shape document.Shape) bool {
	if f.Shape() != shape && f.Shape() != document.Null {
		f.Errorf("must be %s, not %s", shapeNames[shape], shapeNames[f.Shape()])
	}
	return f.Shape() == shape
}

func (f *Field) written(shape document.Shape) []*Field {
	if !f.expect(shape) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(f.children), func(child *Field) bool { return child.Shape() == document.Null })
}

// Entries returns a mapping's fields, but for those with no value.
func (f *Field) Entries() []*Field { return f.written(document.Mapping) }

// Items returns a list's elements. A single value counts as a list of one.
func (f *Field) Items() []*Field {
	if f.Shape() == document.Single {
		return []*Field{f}
	}
	return f.written(document.List)
}

// Content returns a single value exactly as it was written.
func (f *Field) Content() string {
	if !f.expect(document.Single) {
		return ""
	}
	return f.value.Text
}

// Text returns a single value without the spaces around it.
func (f *Field) Text() string { return strings.TrimSpace(f.Content()) }

// Texts returns the values of a list.
func (f *Field) Texts() []string {
	var texts []string
	for _, item := range f.Items() {
		texts = append(texts, item.Text())
	}
	return texts
}

// Data returns a single value as the string, number or boolean that YAML takes it for.
func (f *Field) Data() any { return f.value.Data }

// Unquoted reports whether a value was written with neither quotes nor a bar.
func (f *Field) Unquoted() bool { return f.value.Unquoted }

// Is reports whether the field is one of the words, in any letter case.
func (f *Field) Is(words ...string) bool {
	return f.Shape() == document.Single && slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(f.Text(), word) })
}

// True reports whether the field is there and true.
func (f *Field) True() bool {
	isTrue := f.Is("true", "yes", "on")
	if f != nil && !isTrue && !f.Is("false", "no", "off") {
		f.Errorf("must be true or false")
	}
	return isTrue
}

// False reports whether the field is there and false.
func (f *Field) False() bool { return f != nil && !f.True() }

// Int returns a whole number, or fallback if the field is not there.
func (f *Field) Int(fallback int) int {
	if f == nil {
		return fallback
	}
	number, err := strconv.ParseInt(strings.TrimSuffix(f.Text(), ".0"), 10, 32)
	if err != nil || number < 0 {
		f.Errorf("must be a whole number, 0 or more")
		return fallback
	}
	return int(number)
}

// InGroup reports whether a document's apiVersion is of one of the API groups.
func (f *Field) InGroup(groups ...string) bool {
	group, _, _ := strings.Cut(f.Get("apiVersion").Text(), "/")
	return slices.Contains(groups, strings.ToLower(group))
}
