package process

import "testing"

func TestFailureQuotesTheLogTail(t *testing.T) {
	for script, want := range map[string]string{
		"exit 3":                                  "sh failed (exit status 3)",
		`printf '\n  why \n\n' >&2; exit 1`:       "sh failed (exit status 1): why",
		`printf '%s\n' 1 2 3 4 5 6 7 >&2; exit 1`: "sh failed (exit status 1):\n  3\n  4\n  5\n  6\n  7",
	} {
		out, err := Output(t.Context(), "sh", "-c", "echo data; "+script)
		if string(out) != "data\n" || err == nil || err.Error() != want {
			t.Errorf("%s: got %q, %v; want %s", script, out, err, want)
		}
	}
}
