package document_test

import (
	"fmt"
	"strings"
	"testing"

	"slipway/internal/config/document"
	"slipway/internal/config/problem/problemtest"
)

func TestInputPastALimitIsRefused(t *testing.T) {
	aliases := "free:\n  a0: &a0 [x, x]\n"
	for i := range 40 {
		aliases += fmt.Sprintf("  a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for _, c := range []struct{ name, text, want string }{
		{"depth", "free: " + strings.Repeat("[", 10_000), "a.yaml:1:107: invalid YAML: exceeded max depth of 100; check the indentation and the quotes"},
		{"alias of itself", "free: &a {b: *a}", "a.yaml:1:1: is nested deeper than the limit of 100 levels, or an alias contains itself"},
		{"many aliases", aliases, "a.yaml:1:1: expands past the limit of 1000000 values or 64 MiB; use fewer aliases"},
		{"aliases of a long text", "free: {a: &a " + strings.Repeat("x", 1<<20) + ", b: [" + strings.Repeat("*a,", 70) + "]}", "a.yaml:1:1: expands past the limit of 1000000 values or 64 MiB; use fewer aliases"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, problems := decode(c.text)
			problemtest.Expect(t, problems, c.want)
		})
	}
}

func TestTheSizeLimitIsExact(t *testing.T) {
	for size, want := range map[int]string{document.MaxBytes: "", document.MaxBytes + 1: "is larger than the limit of 8 MiB"} {
		_, err := document.ReadAll(strings.NewReader(strings.Repeat("#", size)))
		problemtest.ExpectError(t, err, want)
	}
}
