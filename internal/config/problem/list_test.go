package problem_test

import (
	"strings"
	"testing"

	"slipway/internal/config/problem"
	"slipway/internal/config/problem/problemtest"
)

func TestProblemsComeOnceAndInTheOrderOfTheInput(t *testing.T) {
	doc := problem.Start(problem.Position{File: "b.yaml", Line: 1})
	pool := doc.Field("pools").Item(0)
	pool.Record(10, 3)
	doc.Field("name").Record(2, 1)
	var problems problem.List
	problems.Warnf(doc, "odd")
	problems.Errorf(pool.Field("unwritten"), "is required")
	problems.Errorf(doc.Field("name"), "is bad")
	problems.Errorf(doc.Field("name"), "is bad")
	problems.Errorf(problem.Start(problem.Position{File: "a.yaml"}), "is missing")
	problemtest.Expect(t, &problems, `a.yaml: is missing
b.yaml:2:1: name: is bad
b.yaml:10:3: pools[0].unwritten: is required
warning: b.yaml:1:1: odd`)
}

func TestAnUnreadableFieldHasNoEchoes(t *testing.T) {
	doc := problem.Start(problem.Position{File: "a.yaml"})
	var problems problem.List
	problems.Unreadablef(doc.Field("pool"), "must be a mapping")
	problems.Errorf(doc.Field("pool").Field("name"), "is required")
	problems.Errorf(doc.Field("pools"), "is another field")
	problemtest.Expect(t, &problems, "a.yaml: pool: must be a mapping\na.yaml: pools: is another field")
}

func TestSuggestGivesTheNearestNameOrTheChoices(t *testing.T) {
	for _, c := range []struct{ name, known, want string }{
		{"hoks", "files hooks units", "did you mean hooks?"},
		{"PODCIDR", "podCIDR cni", "did you mean podCIDR?"},
		{"banana", "local ssh", "the choices are local, ssh"},
		{"banana", "", "there are none"},
		{"banana", strings.Repeat("x ", 17), "check its spelling"},
	} {
		problemtest.Equal(t, problem.Suggest(c.name, strings.Fields(c.known)), c.want)
	}
}
