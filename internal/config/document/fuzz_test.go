package document_test

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"slipway/internal/config/document"
	"slipway/internal/config/problem"
)

// Any bytes are read or refused with the file's name, and every value that is read has a line.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"name: a\ncount: 3\nitems: [x, {on: true}]\n", "base: &b {name: a}\nother: {<<: [*b], name: c}\n---\n- |\n  text\n",
		`{"name": "\ud83d\ude00", "items": [1.5, null]}`, "\ufeffname: a\r\n", "\xff\xfea\x00:\x00 \x001\x00", "a: &a [*a]", "name: !x\n\tcount: 1",
		"? [a]\n: b", inUTF16(binary.BigEndian, "a: 😀"),
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if text, err := document.Text(data); err == nil && (!utf8.Valid(text) || slices.Contains(text, 0)) {
			t.Fatalf("Text gave %q", text)
		}
		var problems problem.List
		for _, doc := range document.Parse("in.yaml", data, &problems) {
			var target struct {
				Name  string         `json:"name"`
				Count *int           `json:"count"`
				Items []any          `json:"items"`
				Other map[string]any `json:"other"`
			}
			doc.Decode(&target, &problems)
			for values := []document.Value{doc.Tree(&problems)}; len(values) > 0; values = append(values[1:], values[0].Children...) {
				if values[0].At.Line < 1 {
					t.Fatalf("%+v has no line", values[0])
				}
			}
		}
		if err := problems.Err(); err != nil && !strings.HasPrefix(err.Error(), "in.yaml") {
			t.Fatalf("an error with no place: %v", err)
		}
	})
}
