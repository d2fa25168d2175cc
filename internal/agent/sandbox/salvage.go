package sandbox

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"slipway/internal/agent/etcd"
	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
)

// Salvage writes a snapshot of all that this node's member has on its disk. It needs no quorum, and changes none of that data.
func Salvage(ctx context.Context, r *revision.Revision, w io.Writer) error {
	return with(ctx, r, func(ctx context.Context, s *sandbox) error {
		// The log comes last, so that it is no older than the store.
		for _, part := range []string{"member/snap", "member/wal"} {
			if err := os.CopyFS(filepath.Join(dataDir, part), os.DirFS(filepath.Join(paths.EtcdDir, part))); err != nil {
				return fmt.Errorf("cannot copy etcd's data: %w", err)
			}
		}
		if err := etcd.CommitLog(filepath.Join(dataDir, "member/wal")); err != nil {
			return err
		}
		client, err := s.startEtcd(ctx, "--force-new-cluster")
		if err != nil {
			return err
		}
		return client.Snapshot(ctx, w)
	})
}
