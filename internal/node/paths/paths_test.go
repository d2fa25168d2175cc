package paths

import "testing"

func TestWithinGoesByWholeNames(t *testing.T) {
	for pair, want := range map[[2]string]bool{{"/a/b", "/a"}: true, {"/a", "/a"}: true, {"/a", "/"}: true, {"/ab", "/a"}: false, {"/a", "/a/b"}: false} {
		if Within(pair[0], pair[1]) != want {
			t.Errorf("%q: want %t", pair, want)
		}
	}
}
