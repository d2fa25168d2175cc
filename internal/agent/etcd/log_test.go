package etcd

import (
	"errors"
	"path/filepath"
	"testing"

	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.etcd.io/etcd/server/v3/storage/wal/walpb"
	"go.etcd.io/raft/v3/raftpb"
	"go.uber.org/zap"
)

func TestAnEntryThatAFollowerHasOnlyStoredIsCommitted(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "wal")
	log, err := wal.Create(zap.NewNop(), dir, nil)
	if err != nil {
		t.Fatal(err)
	}
	entries := []raftpb.Entry{{Term: 2, Index: 1}, {Term: 2, Index: 2}, {Term: 2, Index: 3}}
	if err := errors.Join(log.Save(raftpb.HardState{Term: 2, Vote: 7, Commit: 1}, entries), log.Close(), CommitLog(dir)); err != nil {
		t.Fatal(err)
	}
	if log, err = wal.OpenForRead(zap.NewNop(), dir, walpb.Snapshot{}); err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	if _, state, entries, err := log.ReadAll(); err != nil || len(entries) != 3 || state != (raftpb.HardState{Term: 2, Vote: 7, Commit: 3}) {
		t.Errorf("got %+v and %d entries: %v", state, len(entries), err)
	}
}
