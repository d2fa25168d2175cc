// Package diff describes changes as lines with a sign.
package diff

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
)

// Op is the sign before a line.
type Op string

// Something comes, changes or goes.
const (
	Plus  Op = "+"
	Tilde Op = "~"
	Minus Op = "-"
)

// Text returns the lines that go and come, each after its sign.
func Text(old, next []byte) []string {
	if slices.ContainsFunc([][]byte{old, next}, func(data []byte) bool { return !utf8.Valid(data) || slices.Contains(data, 0) }) {
		if string(old) == string(next) {
			return nil
		}
		return []string{fmt.Sprintf("~ binary, %d bytes", len(next))}
	}
	unified, _ := udiff.ToUnifiedDiff("", "", string(old), udiff.Lines(string(old), string(next)), 0) // Its own edits always fit.
	var lines []string
	for _, hunk := range unified.Hunks {
		for _, line := range hunk.Lines {
			if sign, changed := map[udiff.OpKind]string{udiff.Delete: "- ", udiff.Insert: "+ "}[line.Kind]; changed {
				lines = append(lines, sign+strings.TrimSuffix(line.Content, "\n"))
			}
		}
	}
	return lines
}
