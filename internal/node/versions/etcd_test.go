package versions_test

import (
	"testing"

	"slipway/internal/node/versions"
)

func TestEtcdLeavesAMinorOnlyFromALatePatch(t *testing.T) {
	for _, c := range [][3]string{{"3.5.21-0", "3.6.16-0", "3.5.26"}, {"3.5.31-0", "3.6.16-0", ""}, {"3.6.8-0", "3.7.0-0", "3.6.11"}, {"3.6.5-0", "3.6.16-0", ""}} {
		if got := versions.EtcdNeededBefore(versions.EtcdImage(c[0]), c[1]); got != c[2] {
			t.Errorf("from %s to %s: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}
