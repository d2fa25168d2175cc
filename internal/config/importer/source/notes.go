package source

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"slipway/internal/config/document"
	"slipway/internal/config/problem"
)

const todoMark = "TODO: "

type note struct {
	at   problem.Place
	text string
	// others counts the further places of which the same is said.
	others int
}

// Notef says how the new cluster differs because of the field. What is said of many fields is said at the first.
func (f *Field) Notef(format string, args ...any) {
	in, text := f.file.input, fmt.Sprintf(format, args...)
	switch i := slices.IndexFunc(in.notes, func(n note) bool { return n.text == text }); {
	case i < 0:
		in.notes = append(in.notes, note{at: f.At, text: text})
	case in.notes[i].at != f.At:
		in.notes[i].others++
	}
}

// Notes accounts for every field: first what the user must fill in, then what will be different, and in one last line what does not matter.
func (in *Input) Notes() []string {
	var todo, different problem.List
	add := func(at problem.Place, text string) {
		if strings.Contains(text, todoMark) {
			todo.Warnf(at, "%s", text)
		} else {
			different.Warnf(at, "%s", text)
		}
	}
	for _, n := range in.notes {
		if n.others > 0 {
			n.text += fmt.Sprintf(" (in %d places)", n.others+1)
		}
		add(n.at, n.text)
	}
	var moot []*Field
	for _, alike := range in.losses() {
		if first := alike[0]; first.reason != Moot {
			add(first.field.At, first.field.kind()+"not carried over: "+first.reason+alsoAt(alike[1:]))
			continue
		}
		for _, lost := range alike {
			moot = append(moot, lost.field)
		}
	}
	return slices.Concat(todo.Warnings(), different.Warnings(), fold(moot))
}

// losses groups those of all documents that have their subject and their reason in common.
func (in *Input) losses() [][]loss {
	var groups [][]loss
	seen := map[[2]string]int{}
	for _, doc := range in.Documents {
		losses, _ := doc.losses("Slipway has no such setting", false)
		for _, lost := range losses {
			key := [2]string{lost.field.subject(), lost.reason}
			if _, isSeen := seen[key]; !isSeen {
				seen[key], groups = len(groups), append(groups, nil)
			}
			groups[seen[key]] = append(groups[seen[key]], lost)
		}
	}
	return groups
}

func alsoAt(others []loss) string {
	var places []string
	for _, lost := range others {
		places = append(places, lost.field.At.Position().String())
	}
	if places == nil {
		return ""
	}
	return " (also at " + strings.Join(places, ", ") + ")"
}

// kind names a whole document, which has no path.
func (f *Field) kind() string {
	if f.At.Path() != "" || f.Shape() != document.Mapping || f.Key("kind").Shape() != document.Single {
		return ""
	}
	return f.Key("kind").Text() + ": "
}

// subject is the path with no index.
func (f *Field) subject() string {
	return cmp.Or(WithoutIndexes(f.At.Path()), strings.TrimSuffix(f.kind(), ": "), "a document")
}

// fold names each path once, with no index, and the lines at which it stands.
func fold(fields []*Field) []string {
	var names []string
	lines := map[string][]string{}
	for _, f := range fields {
		name := f.subject()
		if lines[name] == nil {
			names = append(names, name)
		}
		lines[name] = append(lines[name], strconv.Itoa(f.At.Position().Line))
	}
	for i, name := range names {
		names[i] += " (" + strings.Join(slices.Compact(lines[name]), ", ") + ")"
	}
	if names == nil {
		return nil
	}
	return []string{"Left out, as the new cluster has no use for them (with their lines): " + strings.Join(names, ", ")}
}

var index = regexp.MustCompile(`\[\d+\]`)

// WithoutIndexes returns a path that stands for every item of its lists, as pools[].name does.
func WithoutIndexes(path string) string { return index.ReplaceAllString(path, "[]") }
