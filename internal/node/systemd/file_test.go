package systemd_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"slipway/internal/config/problem/problemtest"
	"slipway/internal/node/systemd"
)

const service = `# A comment.
[Service]
ExecStart=/bin/old
ExecStart=
ExecStart = /bin/echo a=b\
; inside a continued line
  c
[X-Notes]
Owner=ops
`

func TestCommentsContinuationsAndResetsAreRead(t *testing.T) {
	file, faults := systemd.Parse("service", service)
	if diff := cmp.Diff([]string{"/bin/echo a=b c"}, file.Values("Service", "ExecStart")); diff != "" || faults != nil {
		t.Errorf("faults %v; -want +got:\n%s", faults, diff)
	}
}

func TestFaultsHaveTheirLineAndQuoteNothing(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"ExecStart=/bin/true", "[{1 a setting comes before any section header; add one such as [Service]}]"},
		{"[Service\n", "[{1 a section header must end with ]}]"},
		{"\n[Timer]\n", "[{2 a service unit has no such section; use [Unit], [Service], [Install]}]"},
		{"[Service]\nExecStart=/bin/echo\n  --token=abc", `[{3 not a Key=Value setting; end the line before with \ to continue it}]`},
	} {
		_, faults := systemd.Parse("service", c.text)
		problemtest.Equal(t, fmt.Sprint(faults), c.want)
	}
}

func TestTriggersNameWhatTheyStart(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"a.timer", "[Timer]\nOnBootSec=1", "a.service"},
		{"a.timer", "[Timer]\nUnit=b.service", "b.service"},
		{"mnt.automount", "[Automount]\nWhere=/mnt", "mnt.mount"},
		{"a.service", "[Unit]\nWants=b.service c.service\nAfter=d.service", "b.service c.service"},
	} {
		file, _ := systemd.Parse(systemd.Type(c.name), c.text)
		problemtest.Equal(t, strings.Join(file.Starts(c.name), " "), c.want)
	}
}
