package store

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"

	"slipway/internal/agent/records"
	"slipway/internal/node/protocol"
)

func TestAFileEntersTheStoreOnlyWhole(t *testing.T) {
	s, digest := Store{records.Root(t.TempDir())}, fmt.Sprintf("%x", sha256.Sum256([]byte("program")))
	for _, c := range []struct{ path, content, want string }{
		{"/opt/slipway/bin/good", "program", "<nil>"},
		{"/opt/slipway/bin/cut", "prog", "/opt/slipway/bin/cut was damaged on its way"},
		{"/opt/slipway/../../etc/passwd", "program", "/opt/slipway/../../etc/passwd is outside the store"},
	} {
		if err := s.Keep(protocol.StoreFile{Path: c.path, SHA256: digest}, 0o755, strings.NewReader(c.content)); fmt.Sprint(err) != c.want {
			t.Errorf("%s: got %v", c.path, err)
		}
	}
	if got := s.Files(); !slices.Equal(got, []string{"/opt/slipway/bin/good"}) || s.Root.Has("/etc/passwd") {
		t.Errorf("the store has %q", got)
	}
}
