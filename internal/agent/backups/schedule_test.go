package backups

import (
	"context"
	"errors"
	"io"
	"slices"
	"testing"
	"time"

	"slipway/internal/agent/host"
	"slipway/internal/agent/records"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
)

func TestAMemberThatIsNotWellMakesNoBackup(t *testing.T) {
	for want, member := range map[string]*protocol.Store{
		"make a backup: its etcd does not answer":                       nil,
		"make a backup: its etcd has other data than the other members": {Corrupt: true},
	} {
		root, r := records.Root(t.TempDir()), &revision.Revision{}
		r.Backup.Every, r.Backup.Keep = time.Hour, 2
		s := Schedule{Machine: &host.Machine{Root: root}, Snapshot: func(context.Context, io.Writer) error {
			t.Error("a snapshot was taken")
			return nil
		}}
		if err := errors.Join(root.Etcd().Write(member), Brief(root, protocol.Briefing{State: []byte("{}")})); err != nil {
			t.Fatal(err)
		}
		var seen protocol.Observation
		err := s.Run(t.Context(), r)
		s.Observe(r, &seen)
		if err == nil || !slices.Equal(seen.BackupErrors, []string{want}) || !seen.LastBackup.IsZero() {
			t.Errorf("got %v, and the node reports %q", err, seen.BackupErrors)
		}
	}
}
