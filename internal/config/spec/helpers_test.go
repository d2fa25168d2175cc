package spec_test

import (
	"strings"
	"testing"

	"slipway/internal/config/problem"
	"slipway/internal/config/problem/problemtest"
	"slipway/internal/config/spec"
)

// header takes lines 1 to 4, so what a test adds starts at line 5.
const header = "apiVersion: slipway/v1\nkind: Cluster\nmetadata: {name: dev}\nspec:\n  "

func load(text string) (*spec.Input, *problem.List) {
	problems := &problem.List{}
	return spec.Load([]string{"-"}, strings.NewReader(text), problems), problems
}

func mustLoad(t *testing.T, fields string) *spec.Input {
	t.Helper()
	input, problems := load(header + fields)
	if err := problems.Err(); err != nil {
		t.Fatal(err)
	}
	return input
}

// refusal is fields of a Cluster's spec, and all that is said about them.
type refusal struct{ name, fields, want string }

func expectRefusals(t *testing.T, refusals []refusal) {
	t.Helper()
	for _, c := range refusals {
		t.Run(c.name, func(t *testing.T) {
			_, problems := load(header + c.fields)
			problemtest.Expect(t, problems, c.want)
		})
	}
}
