package remote

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestQuotedArgumentsReachTheCommandIntact(t *testing.T) {
	args := []string{"", "two words", "it's", `"quoted"`, "$HOME", "$(echo x)", "`echo x`", `back\slash`, "*", "~", "a;b", "two\nlines", "''"}
	out, err := exec.CommandContext(t.Context(), "sh", "-c", Quote(append([]string{"printf", "%s|"}, args...))).Output()
	if got := strings.Split(strings.TrimSuffix(string(out), "|"), "|"); err != nil || !slices.Equal(got, args) {
		t.Errorf("got %q, %v", got, err)
	}
}
