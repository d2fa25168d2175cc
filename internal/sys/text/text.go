// Package text formats the parts that messages share.
package text

import (
	"strings"
	"time"
)

// Indent sets all lines but the first in, as under a heading.
func Indent(text string) string { return strings.ReplaceAll(text, "\n", "\n  ") }

// Since returns the time that has passed, rounded for people.
func Since(began time.Time) string {
	elapsed := time.Since(began)
	if elapsed < 10*time.Second {
		return elapsed.Round(100 * time.Millisecond).String()
	}
	return elapsed.Round(time.Second).String()
}
