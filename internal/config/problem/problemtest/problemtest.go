// Package problemtest holds messages against their exact expected text.
package problemtest

import (
	"strings"
	"testing"

	"slipway/internal/config/problem"
)

// Report returns the errors and then the warnings, one a line.
func Report(problems *problem.List) string {
	var lines []string
	if err := problems.Err(); err != nil {
		lines = append(lines, err.Error())
	}
	for _, warning := range problems.Warnings() {
		lines = append(lines, "warning: "+warning)
	}
	return strings.Join(lines, "\n")
}

// Expect fails the test unless the list's Report is exactly want.
func Expect(t testing.TB, problems *problem.List, want string) {
	t.Helper()
	Equal(t, Report(problems), want)
}

// ExpectError fails the test unless err's text is exactly want; "" stands for nil.
func ExpectError(t testing.TB, err error, want string) {
	t.Helper()
	got := ""
	if err != nil {
		got = err.Error()
	}
	Equal(t, got, want)
}

// Equal fails the test unless two texts are the same.
func Equal(t testing.TB, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}
