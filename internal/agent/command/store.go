package command

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"slipway/internal/agent/ec2"
	"slipway/internal/agent/host"
	"slipway/internal/agent/records"
	"slipway/internal/agent/store"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
)

func (c commands) addStore() {
	c.addUpload(protocol.CommandReceive, func(_ context.Context, archive io.Reader) error { return store.Store{Root: c.root}.Receive(archive) })
	c.addUpload(protocol.CommandLoadImages, func(ctx context.Context, archive io.Reader) error { return loadImages(ctx, c.root, archive) })
	c.add(protocol.CommandFetch, cobra.NoArgs, given(func(ctx context.Context, files []protocol.StoreFile) error {
		instance, err := ec2.Open(c.root)
		if err != nil {
			return err
		}
		return instance.Fetch(ctx, files)
	}))
}

// loadImages imports the images of an archive.
func loadImages(ctx context.Context, root records.Root, r io.Reader) error {
	file, err := os.CreateTemp(root.Path(paths.DataDir), "image-*.tar")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = io.Copy(file, r)
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	return host.ImportImages(ctx, file.Name())
}
