package released

import (
	"strings"
	"testing"
)

func TestLosses(t *testing.T) {
	const before = `{"a": [{"b": 9007199254740993}], "c": null}`
	for after, want := range map[string]string{
		`{"a": [{"b": 9007199254740993, "new": 1}], "c": null}`: "",
		`{"a": [{"b": 9007199254740992}], "c": null}`:           ".a[0].b was 9007199254740993, and is 9007199254740992",
		`{"a": [{"B": 9007199254740993}]}`:                      ".a[0].b is gone; .c is gone",
		`{"a": [], "c": {}}`:                                    ".a had 1 items, and has 0; .c was <nil>, and is map[]",
	} {
		if got := strings.Join(losses("", decode(t, []byte(before)), decode(t, []byte(after))), "; "); got != want {
			t.Errorf("%s:\n got: %s\nwant: %s", after, got, want)
		}
	}
}
