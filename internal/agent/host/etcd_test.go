package host

import (
	"os"
	"strings"
	"testing"

	"slipway/internal/agent/records"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newMachine returns a control-plane node whose disk has these empty files.
func newMachine(t *testing.T, files ...string) *Machine {
	t.Helper()
	m := &Machine{Root: records.Root(t.TempDir()), Identity: protocol.Identity{Name: "one", Address: "10.0.0.1", Pool: revision.ControlPlanePool}}
	for _, file := range files {
		must(t, m.Root.WriteFile(file, nil, 0o600))
	}
	return m
}

const walFile = "/var/lib/etcd/member/wal/0000000000000000-0000000000000000.wal"

func TestOnlyANewMemberMayLackItsData(t *testing.T) {
	for name, c := range map[string]struct {
		files            []string
		founder, hasPeer bool
		isLost           bool
	}{
		"a new founder":                   {founder: true},
		"a new member with a peer":        {hasPeer: true},
		"a member with its data":          {files: []string{walFile, hadDataMark}},
		"a new member with nobody to ask": {isLost: true},
		"a founder that had data":         {files: []string{hadDataMark}, founder: true, isLost: true},
		"a member that had data":          {files: []string{hadDataMark}, hasPeer: true, isLost: true},
		"a store without its log":         {files: []string{hadDataMark, "/var/lib/etcd/member/snap/db"}, founder: true, isLost: true},
	} {
		m := newMachine(t, c.files...)
		m.Identity.Founder = c.founder
		members := []string{m.Identity.Address}
		if c.hasPeer {
			members = append(members, "10.0.0.2")
		}
		must(t, m.Root.SetControlPlane(members))
		if err := m.LostEtcdData(); (err != nil) != c.isLost {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAFounderWhoseDiskIsWipedFoundsNothing(t *testing.T) {
	m, r := newMachine(t, walFile), &revision.Revision{Pool: revision.ControlPlanePool}
	m.Identity.Founder = true
	must(t, m.prepareEtcd(t.Context(), r))
	must(t, os.RemoveAll(m.Root.Path(paths.EtcdDir)))
	for _, err := range []error{m.prepareEtcd(t.Context(), r), m.SeedEtcd(t.Context(), r)} {
		if err == nil || !strings.Contains(err.Error(), "/var/lib/etcd has lost etcd's data") {
			t.Errorf("got %v", err)
		}
	}
}
