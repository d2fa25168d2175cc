// Package text formats the parts that messages share.
package text

import (
	"fmt"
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

// Bytes returns a size in the largest binary unit that fits.
func Bytes(size int64) string {
	value, unit := float64(size)/1024, "KiB"
	for _, larger := range []string{"MiB", "GiB", "TiB"} {
		if value >= 1024 {
			value, unit = value/1024, larger
		}
	}
	return fmt.Sprintf("%.1f %s", value, unit)
}
