package ec2

import (
	"context"
	"io/fs"
	"time"

	"golang.org/x/sync/errgroup"

	"slipway/internal/agent/store"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/sys/retry"
)

// Revision implements agent.Cloud.
func (i *Instance) Revision(ctx context.Context, id string) (r *revision.Revision, err error) {
	bootStore, _, err := i.connect(ctx)
	if err != nil {
		return nil, err
	}
	err = retry.For(ctx, 30*time.Second, time.Second, func(ctx context.Context) (err error) {
		r, err = bootStore.Revision(ctx, i.config.Pool, id)
		return err
	})
	return r, err
}

// KeepBackup implements agent.Cloud.
func (i *Instance) KeepBackup(ctx context.Context, path string, keep int) error {
	bootStore, _, err := i.connect(ctx)
	if err != nil {
		return err
	}
	return bootStore.KeepBackup(ctx, path, keep)
}

// Fetch copies the files that the node lacks from the boot store into its own.
func (i *Instance) Fetch(ctx context.Context, files []protocol.StoreFile) error {
	bootStore, _, err := i.connect(ctx)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for _, file := range files {
		if i.root.Has(file.Path) {
			continue
		}
		group.Go(func() error {
			content, err := bootStore.OpenFile(ctx, file)
			if err != nil {
				return err
			}
			defer content.Close()
			mode := fs.FileMode(0o644)
			if file.Executable {
				mode = 0o755
			}
			return store.Store{Root: i.root}.Keep(file, mode, content)
		})
	}
	return group.Wait()
}
