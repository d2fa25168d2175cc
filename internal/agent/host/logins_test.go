package host

import (
	"testing"

	"slipway/internal/node/revision"
)

func TestLoginsFollowTheRevisionAndSpareOthers(t *testing.T) {
	const others = "ssh-rsa MINE ana\n"
	const reader = `restrict,command="/opt/slipway/slipway-agent read" ssh-ed25519 READ slipway-reader` + "\n"
	file := []byte("ssh-ed25519 OLD\n" + others)
	for _, stage := range []struct {
		revision revision.Revision
		want     string
	}{
		{revision.Revision{}, "ssh-ed25519 OLD\n"},
		{revision.Revision{ReaderKey: "ssh-ed25519 READ"}, reader + "ssh-ed25519 OLD\n"},
		{revision.Revision{LoginKeys: []string{"ssh-ed25519 OLD", "ssh-ed25519 NEW"}}, "ssh-ed25519 OLD slipway-login\nssh-ed25519 NEW slipway-login\n"},
		{revision.Revision{}, "ssh-ed25519 OLD slipway-login\nssh-ed25519 NEW slipway-login\n"},
		{revision.Revision{LoginKeys: []string{"ssh-ed25519 NEW"}}, "ssh-ed25519 NEW slipway-login\n"},
	} {
		file = withLogins(file, &stage.revision)
		if string(file) != stage.want+others {
			t.Fatalf("%+v gives\n%s", stage.revision, file)
		}
	}
}
