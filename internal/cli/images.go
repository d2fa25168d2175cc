package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"slipway/internal/cluster"
	"slipway/internal/config"
	"slipway/internal/provider/local"
)

func (a *app) imagesCommand() *cobra.Command {
	var upstream bool
	list := command("list", "Print every image that nodes will pull, offline", "slipway images list -f prod.yaml", func(ctx context.Context, _ []string) error {
		target, _, err := a.offline(ctx)
		if err != nil {
			return err
		}
		for _, image := range target.Images.List() {
			if upstream {
				image = target.Images.Upstream(image) + " " + image
			}
			fmt.Println(image)
		}
		return nil
	})
	list.Flags().BoolVar(&upstream, "upstream", false, "put each image's source before it")

	mirror := command("mirror", "Copy those images into the spec's registry, from its bundle or from upstream", "slipway images mirror -f prod.yaml", func(ctx context.Context, _ []string) error {
		target, err := a.withArtifacts(ctx)
		if err != nil {
			return err
		}
		return target.MirrorImages(ctx, a.board)
	})
	mirror.Flags().BoolP("yes", "y", false, "accepted for scripts; no cluster changes, so nothing is asked")
	return parent("images", "List, mirror and load images", list, mirror, a.withYes(a.withCluster(a.loadCommand())))
}

// withArtifacts compiles the spec offline, but insists on its bundle or mirror.
func (a *app) withArtifacts(ctx context.Context) (*config.Target, error) {
	in, err := a.load()
	if err != nil {
		return nil, err
	}
	defer a.warnAbout(in)
	return config.WithArtifacts(ctx, in.Input, in.problems)
}

func (a *app) loadCommand() *cobra.Command {
	c := command("load IMAGE|ARCHIVE...", "Put images of this machine's engine, or of archives, on every node",
		"slipway images load localhost/app:dev --name dev",
		func(ctx context.Context, args []string) error {
			c, err := a.existing(ctx)
			if err != nil {
				return err
			}
			if err := a.confirm(ctx, "Put this on every node of "+c.Name()+"?"); err != nil {
				return err
			}
			for _, source := range args {
				if err := loadImage(ctx, c, source); err != nil {
					return err
				}
			}
			return nil
		})
	c.Args = cobra.MinimumNArgs(1)
	return c
}

func loadImage(ctx context.Context, c *cluster.Cluster, source string) error {
	archive := source
	if _, err := os.Stat(source); err != nil {
		if strings.HasSuffix(source, ".tar") {
			return err
		}
		dir, err := os.MkdirTemp("", "slipway-image-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		if archive, err = local.SaveImage(ctx, source, dir); err != nil {
			return err
		}
	}
	return c.LoadImages(ctx, func() (io.ReadCloser, error) { return os.Open(archive) })
}
