package payload

import (
	"context"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"slipway/internal/artifact"
	"slipway/internal/cluster/client"
	"slipway/internal/node/protocol"
	"slipway/internal/state"
)

// Uploader puts programs and images into the boot store. It is safe for concurrent use.
type Uploader struct {
	*client.Client
	// mu keeps two pools from sending the same file.
	mu sync.Mutex
}

// Files puts files where nodes can fetch them, so that each crosses the user's line once.
func (u *Uploader) Files(ctx context.Context, set artifact.Set) (files []protocol.StoreFile, err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	stored, err := u.Backend.BootStore.Files(ctx)
	if err != nil {
		return nil, err
	}
	defer u.Done(u.Name, "")
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for _, name := range slices.Sorted(maps.Keys(set)) {
		file := set[name]
		files = append(files, protocol.StoreFile{Path: name, SHA256: file.SHA256, Executable: file.Executable})
		if slices.Contains(stored, file.SHA256) {
			continue
		}
		group.Go(func() error {
			u.Progress(u.Name, "uploading programs and images")
			content, err := file.Open(ctx)
			if err != nil {
				return err
			}
			defer content.Close()
			return u.Backend.BootStore.PutFile(ctx, content, file.Size, file.SHA256)
		})
	}
	return files, group.Wait()
}

// Agent puts the agent where user data looks for it.
func (u *Uploader) Agent(ctx context.Context, arch string, agent artifact.File) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	stored, err := u.Backend.BootStore.Agents(ctx)
	if err != nil || (slices.Contains(stored, arch) && u.Record().Agents[arch] == agent.SHA256) {
		return err
	}
	content, err := agent.Open(ctx)
	if err != nil {
		return err
	}
	defer content.Close()
	if err := u.Backend.BootStore.PutAgent(ctx, arch, content, agent.Size, agent.SHA256); err != nil {
		return err
	}
	return u.Update(func(record *state.Record) {
		if record.Agents == nil {
			record.Agents = map[string]string{}
		}
		record.Agents[arch] = agent.SHA256
	})
}
