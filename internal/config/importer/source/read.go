package source

import (
	"fmt"
	"regexp"
	"strings"

	"slipway/internal/config/document"
	"slipway/internal/config/problem"
)

// Input is all the documents of one import, and what there is to say about them.
type Input struct {
	Documents []*Field
	// Problems holds the errors.
	Problems problem.List
	notes    []note
}

type file struct {
	input *Input
	name  string
	lines []string
}

// Read adds a file's documents.
func (in *Input) Read(name string, data []byte) {
	text, _ := document.Text(data) // Parse reports the error.
	from := &file{in, name, strings.Split(string(text), "\n")}
	for _, doc := range document.Parse(name, data, &in.Problems) {
		in.Documents = append(in.Documents, from.field(doc.Tree(&in.Problems), problem.Start(doc.At.Position()), true))
	}
}

// field leaves a value whose lines are not the file's at the place of its parent.
func (from *file) field(value document.Value, at problem.Place, hasLines bool) *Field {
	if hasLines {
		at.Record(value.At.Line, value.At.Column)
	} else {
		value.TextLine = 0
	}
	f := &Field{At: at, value: value, file: from}
	for i, child := range value.Children {
		place := at.Item(i)
		if value.Shape == document.Mapping {
			place = at.Field(child.Key)
		}
		f.children = append(f.children, from.field(child, place, hasLines))
	}
	return f
}

// File returns the name of the file that holds the field.
func (f *Field) File() string { return f.file.name }

// Part makes a field of a piece of f's text that starts after so many lines.
// From then on it is f's parts that are accounted for.
func (f *Field) Part(text string, linesBefore int) *Field {
	value := document.Value{Shape: document.Single, Text: text, Data: text}
	if f.value.TextLine > 0 {
		value.TextLine = f.value.TextLine + linesBefore
		value.At = problem.Position{Line: value.TextLine, Column: len(f.indent()) + 1}
	}
	part := f.file.field(value, f.At.Item(len(f.children)), value.TextLine > 0)
	f.children = append(f.children, part)
	return part
}

func (f *Field) indent() string {
	if f.value.TextLine > 0 && f.value.TextLine <= len(f.file.lines) {
		for _, line := range f.file.lines[f.value.TextLine-1:] {
			if rest := strings.TrimLeft(line, " "); rest != "" {
				return line[:len(line)-len(rest)]
			}
		}
	}
	return ""
}

var documentMarker = regexp.MustCompile(`(?m)^(---|\.\.\.|%)`)

// Embedded reads the field's text as YAML. From then on it is the fields in it that are accounted for.
func (f *Field) Embedded() []*Field {
	text := f.Content()
	if strings.TrimSpace(text) == "" {
		return nil
	}
	name, hasLines := fmt.Sprintf("%s: %s", f.At, f.At.Path()), f.value.TextLine > 0
	if hasLines {
		// With the text moved to where it stands in the file, the parser's places are the file's.
		if rest, isMarked := strings.CutPrefix(text, "---\n"); isMarked {
			text = "\n" + rest
		}
		if indent := f.indent(); !documentMarker.MatchString(text) {
			text = indent + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+indent) + "\n"
		}
		name, text = f.file.name, strings.Repeat("\n", f.value.TextLine-1)+text
	}
	problems := &f.file.input.Problems
	var roots []*Field
	for i, doc := range document.Parse(name, []byte(text), problems) {
		at, own := f.At, f.At.Position()
		if i > 0 {
			at = at.Item(i)
		}
		roots = append(roots, f.file.field(doc.Tree(problems), at, hasLines))
		f.At.Record(own.Line, own.Column)
	}
	f.children = append(f.children, roots...)
	return roots
}

// Value makes a field of the part of f's text that matters, such as a flag's value. It is accounted for in f's stead.
func (f *Field) Value(text string) *Field {
	value := f.file.field(document.Value{Shape: document.Single, Text: text, Data: text}, f.At, false)
	f.children = append(f.children, value)
	return value
}
