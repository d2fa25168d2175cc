package host

import (
	"slices"
	"testing"
	"time"
)

func TestEveryRestoreStartsPastAllEarlierRevisions(t *testing.T) {
	now, reached, backups := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), int64(0), []int64{5000}
	// The same backup twice, one of a restored cluster, and the first again.
	for _, from := range []int{0, 0, 2, 0} {
		start := backups[from] + revisionBump(backups[from], now)
		if start <= reached {
			t.Errorf("a restore of %d starts at %d, and watches have seen %d", backups[from], start, reached)
		}
		now, reached = now.Add(time.Hour), start+3600*10_000
		backups = append(backups, reached)
	}
}

func TestANodeKeepsTheMembersThatAnswerWhileTheAPINamesOthers(t *testing.T) {
	answers := func(address string) bool { return address == "new" }
	for _, c := range []struct{ named, known, want []string }{
		{[]string{"lost", "wiped"}, []string{"new", "wiped"}, []string{"new", "lost", "wiped"}},
		{[]string{"new"}, []string{"lost", "new"}, []string{"new"}},
		{nil, []string{"lost"}, []string{"lost"}},
	} {
		if got := withAnswering(c.named, slices.Clone(c.known), answers); !slices.Equal(got, c.want) {
			t.Errorf("%v after %v: got %v, want %v", c.named, c.known, got, c.want)
		}
	}
}
