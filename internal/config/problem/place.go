package problem

import (
	"fmt"
	"strings"
)

// Position is a point in a file. Line 0 stands for the whole file.
type Position struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, max(p.Column, 1))
}

// Index holds where each field of one document was written.
type Index struct {
	start  Position
	fields map[string]Position
}

// Place names a field of a document. The field need not have been written:
// it is then reported at the nearest enclosing one that was.
type Place struct {
	index *Index
	path  string
}

// Start returns the place of a whole document, or of a line in a plain file.
func Start(at Position) Place {
	return Place{index: &Index{start: at, fields: map[string]Position{}}}
}

// Field returns the place of a mapping's key.
func (p Place) Field(name string) Place {
	if p.path == "" {
		return Place{p.index, name}
	}
	return Place{p.index, p.path + "." + name}
}

// Item returns the place of a list's element.
func (p Place) Item(i int) Place {
	return Place{p.index, fmt.Sprintf("%s[%d]", p.path, i)}
}

// Record notes where the field was written.
func (p Place) Record(line, column int) {
	p.index.fields[p.path] = Position{p.index.start.File, line, column}
}

// RecordIn is Record for a field that another file has set.
func (p Place) RecordIn(at Position) { p.index.fields[p.path] = at }

// Path is the field's dotted path, such as spec.pools[0].name.
func (p Place) Path() string { return p.path }

// Position is where the field, or its nearest written parent, stands.
func (p Place) Position() Position {
	if p.index == nil {
		return Position{}
	}
	for path := p.path; path != ""; path = parent(path) {
		if at, ok := p.index.fields[path]; ok {
			return at
		}
	}
	return p.index.start
}

func (p Place) String() string { return p.Position().String() }

func parent(path string) string {
	return path[:max(strings.LastIndexAny(path, ".["), 0)]
}
