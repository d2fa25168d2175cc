// Package problem collects what is wrong with an input, each with its place,
// so that all of it can be reported at once.
package problem

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// List gathers errors and warnings. The zero value is ready to use.
type List struct {
	errors, warnings []entry
	unreadable       map[Place]bool
}

type entry struct {
	place Place
	at    Position
	text  string
}

// Errorf adds an error, unless the field was already found unreadable.
func (l *List) Errorf(at Place, format string, args ...any) {
	for place := at; place.path != ""; place.path = parent(place.path) {
		if l.unreadable[place] {
			return
		}
	}
	l.errors = append(l.errors, newEntry(at, fmt.Sprintf(format, args...)))
}

// Unreadablef adds an error that leaves the field without a value. Later
// errors in that field would only be echoes, so they are dropped.
func (l *List) Unreadablef(at Place, format string, args ...any) {
	l.Errorf(at, format, args...)
	if l.unreadable == nil {
		l.unreadable = map[Place]bool{}
	}
	l.unreadable[at] = true
}

// Has reports whether there is an error at a field, or inside it.
func (l *List) Has(at Place) bool {
	return slices.ContainsFunc(l.errors, func(e entry) bool {
		return e.place.index == at.index && strings.HasPrefix(e.place.path+".", at.path+".")
	})
}

// Warnf adds a warning.
func (l *List) Warnf(at Place, format string, args ...any) {
	l.warnings = append(l.warnings, newEntry(at, fmt.Sprintf(format, args...)))
}

// Warnings returns the warnings in the order of the input.
func (l *List) Warnings() []string { return lines(l.warnings) }

// Err returns every error, one a line, or nil.
func (l *List) Err() error {
	if len(l.errors) == 0 {
		return nil
	}
	return errors.New(strings.Join(lines(l.errors), "\n"))
}

func newEntry(at Place, message string) entry {
	parts := slices.DeleteFunc([]string{at.String(), at.path, message}, func(s string) bool { return s == "" })
	return entry{at, at.Position(), strings.Join(parts, ": ")}
}

// lines drops repeats: a block shared by many pools is checked once for each.
func lines(entries []entry) []string {
	sorted := slices.SortedStableFunc(slices.Values(entries), func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.at.File, b.at.File), a.at.Line-b.at.Line, a.at.Column-b.at.Column)
	})
	var result []string
	seen := map[string]bool{}
	for _, e := range sorted {
		if !seen[e.text] {
			seen[e.text] = true
			result = append(result, e.text)
		}
	}
	return result
}

// Suggest returns advice for a name that is none of the known ones: the
// nearest if one is close, else the choices.
func Suggest(name string, known []string) string {
	const mostListed = 16
	best, bestDistance := "", max(2, len(name)/3)+1
	for _, candidate := range known {
		if distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate)); distance < bestDistance {
			best, bestDistance = candidate, distance
		}
	}
	switch {
	case best != "":
		return "did you mean " + best + "?"
	case len(known) == 0:
		return "there are none"
	case len(known) > mostListed:
		return "check its spelling"
	default:
		return "the choices are " + strings.Join(known, ", ")
	}
}
