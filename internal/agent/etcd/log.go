package etcd

import (
	"errors"
	"fmt"
	"io"

	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.etcd.io/etcd/server/v3/storage/wal/walpb"
	"go.uber.org/zap"
)

// CommitLog marks every entry of a log as committed. No etcd may be running on it.
//
// A follower learns that a write is committed only after the client has. If the leader is lost
// in between, --force-new-cluster would drop a write that was acknowledged.
func CommitLog(dir string) error {
	err := commitLog(dir)
	if errors.Is(err, io.ErrUnexpectedEOF) && wal.Repair(zap.NewNop(), dir) { // Its last write was cut off.
		err = commitLog(dir)
	}
	if err != nil {
		return fmt.Errorf("etcd's log cannot be read: %w", err)
	}
	return nil
}

func commitLog(dir string) error {
	snapshots, err := wal.ValidSnapshotEntries(zap.NewNop(), dir)
	if err != nil {
		return err
	}
	var from walpb.Snapshot
	if len(snapshots) > 0 {
		from = snapshots[len(snapshots)-1]
	}
	log, err := wal.Open(zap.NewNop(), dir, from)
	if err != nil {
		return err
	}
	_, state, entries, err := log.ReadAll()
	if err == nil && len(entries) > 0 {
		state.Commit = max(state.Commit, entries[len(entries)-1].Index)
		err = log.Save(state, nil)
	}
	return errors.Join(err, log.Close())
}
