package agent

import (
	"testing"

	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
)

func TestANodeThatWasAwayMakesOnlyHarmlessChangesAlone(t *testing.T) {
	with := func(file revision.File) *revision.Revision {
		return &revision.Revision{Kubernetes: "1.34.3", Files: []revision.File{file}}
	}
	current, left := &revision.Revision{Kubernetes: "1.34.3"}, protocol.Order{Unattended: true}
	restarting, rebooting := with(revision.File{Path: "/a", Restart: []string{"a.service"}}), with(revision.File{Path: "/a", Reboot: true})
	for name, c := range map[string]struct {
		order   protocol.Order
		next    *revision.Revision
		refused bool
	}{
		"a file":                     {left, with(revision.File{Path: "/a"}), false},
		"a restart":                  {left, restarting, false},
		"a restart beyond the limit": {protocol.Order{Unattended: true, ReloadOnly: true}, restarting, true},
		"a restart of etcd":          {left, with(revision.File{Path: "/a", Restart: []string{"etcd"}}), true},
		"a reboot":                   {left, rebooting, true},
		"an upgrade":                 {left, &revision.Revision{Kubernetes: "1.35.0"}, true},
		"a reboot with the CLI":      {protocol.Order{}, rebooting, false},
	} {
		if err := checkUnattended(c.order, current, c.next); (err != nil) != c.refused {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
