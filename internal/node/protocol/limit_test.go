package protocol

import (
	"fmt"
	"testing"

	"slipway/internal/node/revision"
)

func TestALimitNamesWhatGoesBeyondIt(t *testing.T) {
	build := func(version string, files ...revision.File) *revision.Revision {
		return &revision.Revision{Pool: "workers", Kubernetes: version, Files: files,
			Units: []revision.Unit{{Name: "a.service", State: revision.On}}, Components: []revision.Component{{Name: "etcd"}}}
	}
	old, away := build("1.34.3"), Limit{AnyRestart: true, Stops: true}
	readBy := func(name string) *revision.Revision {
		return build("1.34.3", revision.File{Path: "/a", Restart: []string{name}})
	}
	rebooting, stopping := build("1.34.3", revision.File{Path: "/a", Reboot: true}), build("1.34.3")
	stopping.Units = nil
	for name, c := range map[string]struct {
		limit Limit
		next  *revision.Revision
		want  string
	}{
		"a file":                        {Limit{}, build("1.34.3", revision.File{Path: "/a"}), "<nil>"},
		"a restart":                     {Limit{}, readBy("a.service"), "a restart of a.service"},
		"a restart that is named":       {Limit{Restarts: []string{"a.service"}}, readBy("a.service"), "<nil>"},
		"another restart":               {Limit{Restarts: []string{"b.service"}}, readBy("a.service"), "a restart of a.service"},
		"a unit that leaves":            {Limit{}, stopping, "a unit to stop"},
		"away, a restart":               {away, readBy("a.service"), "<nil>"},
		"away, a restart of etcd":       {away, readBy("etcd"), "a restart of etcd"},
		"away, a reboot":                {away, rebooting, "a reboot"},
		"away, an upgrade":              {away, build("1.34.4"), "an upgrade"},
		"a reboot that was planned":     {Limit{Reboot: true, Drain: true}, rebooting, "<nil>"},
		"a minor upgrade with no drain": {Limit{Upgrade: true}, build("1.35.0"), "a drain"},
	} {
		needed := LimitFor(old, c.next, revision.Diff(old, c.next, revision.Facts{Joined: true}))
		if got := fmt.Sprint(c.limit.Check(needed)); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
