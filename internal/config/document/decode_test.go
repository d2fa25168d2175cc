package document_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"slipway/internal/config/document"
	"slipway/internal/config/problem"
	"slipway/internal/config/problem/problemtest"
)

type sample struct {
	Name  string         `json:"name"`
	Count int            `json:"count"`
	Ready bool           `json:"ready"`
	Items []sample       `json:"items"`
	Free  map[string]any `json:"free"`
}

func decode(text string) ([]sample, *problem.List) {
	var samples []sample
	problems := &problem.List{}
	for _, doc := range document.Parse("a.yaml", []byte(text), problems) {
		var s sample
		doc.Decode(&s, problems)
		samples = append(samples, s)
	}
	return samples, problems
}

func expectSample(t *testing.T, text string, want sample) {
	t.Helper()
	got, problems := decode(text)
	problemtest.Expect(t, problems, "")
	if diff := cmp.Diff([]sample{want}, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestValuesAreReadAsTheyWereMeant(t *testing.T) {
	for _, c := range []struct {
		name, text string
		want       sample
	}{
		{"a number keeps its zero", "name: 1.30", sample{Name: "1.30"}},
		{"no is text where text is wanted", "name: no", sample{Name: "no"}},
		{"yes is true where a switch is wanted", "ready: Yes", sample{Ready: true}},
		{"whole number with a point", `{"count": 2.0}`, sample{Count: 2}},
		{"empty documents", "---\n# nothing\n---\nname: a\n---\n", sample{Name: "a"}},
		{"alias", "items: [&a {name: x}, *a]", sample{Items: []sample{{Name: "x"}, {Name: "x"}}}},
		{"own key wins over a merged one", "<<: {name: x, count: 1}\nname: y", sample{Name: "y", Count: 1}},
		{"first merged mapping wins", "<<: [{name: x}, {name: y, count: 1}]", sample{Name: "x", Count: 1}},
		{"JSON with tabs", "{\n\t\"name\": \"a\\/b\"\n}", sample{Name: "a/b"}},
		{"JSON surrogate pair", `{"name": "\ud83d\ude00 \\ud83d\\ude00"}`, sample{Name: `😀 \ud83d\ude00`}},
		{"quoted mark", `name: "!abc"`, sample{Name: "!abc"}},
		{"free-form", `free: {a: 1, b: "1", c: [true, 0.5, null], d: .inf, e: !!binary aGk=}`,
			sample{Free: map[string]any{"a": int64(1), "b": "1", "c": []any{true, 0.5, nil}, "d": ".inf", "e": "aGk="}}},
	} {
		t.Run(c.name, func(t *testing.T) { expectSample(t, c.text, c.want) })
	}
}

func TestMistakesAreReportedWithTheirPlace(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"unknown field", "items:\n  - nome: a", "a.yaml:2:5: items[0].nome: unknown field; did you mean name?"},
		{"duplicate key", "name: a\ncount: 1\nname: b", "a.yaml:3:1: name: duplicate key; it is already set at line 1"},
		{"all at once", "name: [a]\ncount: 1.5\nready: maybe\nitems: {}", `a.yaml:1:1: name: must be a single value, not a list
a.yaml:2:1: count: must be a whole number
a.yaml:3:1: ready: must be true or false
a.yaml:4:1: items: must be a list, not a mapping`},
		{"empty item", "items:\n  -\n  - name: a", "a.yaml:2:4: items[0]: is empty; fill it in or remove the dash"},
		{"merge of a scalar", "<<: a", "a.yaml:1:1: merges (<<) something that is not a mapping"},
		{"unquoted template", "free: {{a}}", "a.yaml:1:1: free: has a key that is not plain text at line 1; quote values that start with {"},
		{"text that is a tag", "name: !abc", "a.yaml:1:1: name: starts with ! or &, which YAML does not take for text; put it in quotes"},
		{"text that is an anchor", "name: &abc", "a.yaml:1:1: name: starts with ! or &, which YAML does not take for text; put it in quotes"},
		{"second document", "name: a\n---\ncount: x", "a.yaml:3:1: count: must be a whole number"},
		{"open quote", "name: \"a\ncount: 1\n", "a.yaml:3:1: invalid YAML: found unexpected end of stream (while scanning a quoted scalar that starts at line 1); check the indentation and the quotes"},
		{"tab", "free:\n\ta: 1", "a.yaml:2:1: invalid YAML: found character that cannot start any token; line 2 is indented with a tab; use spaces"},
		{"no-break space", "name:\u00a0a\ncount: 1", "a.yaml:2:6: invalid YAML: mapping values are not allowed in this context; line 1 holds a no-break space; type a plain one"},
		{"Markdown fence", "```yaml\nname: a\n```", "a.yaml:1:1: invalid YAML: found character that cannot start any token; line 1 is a Markdown fence; remove it"},
		{"comment in JSON", "// why\n{\n  \"name\": \"a\"\n}", "a.yaml:3:9: invalid YAML: mapping values are not allowed in this context; line 1 is a // comment; start it with #"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, problems := decode(c.text)
			problemtest.Expect(t, problems, c.want)
		})
	}
}
