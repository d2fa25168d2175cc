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
	c.add(protocol.CommandReceive, cobra.NoArgs, func(context.Context, []string) error { return store.Store{Root: c.root}.Receive(os.Stdin) })
	c.add(protocol.CommandLoadImages, cobra.NoArgs, func(ctx context.Context, _ []string) error { return loadImages(ctx, c.root, os.Stdin) })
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
