package bootstore

import (
	"context"
	"path"
	"path/filepath"
	"slices"

	"slipway/internal/aws/awsname"
	"slipway/internal/backup"
)

// KeepBackup stores a scheduled backup, and then removes all but the newest few.
func (s Store) KeepBackup(ctx context.Context, file string, keep int) error {
	if err := s.UploadFile(ctx, path.Join(awsname.BackupDir, filepath.Base(file)), file); err != nil {
		return err
	}
	names, err := s.List(ctx, awsname.BackupDir)
	names = slices.DeleteFunc(names, func(name string) bool { return backup.ClusterOf(name) == "" })
	if err != nil || len(names) <= keep {
		return err
	}
	return s.Purge(ctx, awsname.BackupDir, func(name string) bool { return slices.Contains(names[:len(names)-keep], name) })
}
