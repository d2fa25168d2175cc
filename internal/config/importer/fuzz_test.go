package importer_test

import (
	"strings"
	"testing"

	"slipway/internal/config/document"
	"slipway/internal/config/problem"
)

// What is imported is YAML that loads, or else it says what stands in the way.
func FuzzImport(f *testing.F) {
	for _, text := range fixtures(f) {
		for doc := range strings.SplitSeq(text, "---\n") {
			f.Add(doc)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		specText, notes, err := tryImport(text)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "<stdin>") {
				t.Fatalf("an error with no place: %v", err)
			}
			return
		}
		var problems problem.List
		document.Parse("spec", []byte(specText), &problems)
		if problems.Err() != nil {
			t.Fatalf("%v in\n%s", problems.Err(), specText)
		}
		if err := load([]byte(specText)); err != nil && !strings.Contains(notes, "validate refuses this") {
			t.Fatalf("%v in\n%s", err, specText)
		}
	})
}
