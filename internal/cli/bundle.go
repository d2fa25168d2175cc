package cli

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"slipway/internal/artifact"
	"slipway/internal/config"
	"slipway/internal/config/builtin"
)

type bundleOptions struct {
	out, binaries string
	architectures []string
}

func (a *app) bundleCommand() *cobra.Command {
	var o bundleOptions
	create := command("create --out DIR|FILE.tar", "Pack every program, image and agent that a spec needs, for an air gap",
		"slipway bundle create -f prod.yaml --arch amd64,arm64 --out prod.tar",
		func(ctx context.Context, _ []string) error { return a.createBundle(ctx, o) })
	create.Flags().StringVar(&o.out, "out", "bundle", "a directory, or a file that ends in .tar")
	create.Flags().StringVar(&o.binaries, "from-binaries", "", "make it, images too, from the plain programs in this directory; needs no spec")
	create.Flags().StringSliceVar(&o.architectures, "arch", []string{runtime.GOARCH}, "the nodes' architectures: amd64, arm64")
	create.MarkFlagsMutuallyExclusive("from-binaries", "arch")
	return parent("bundle", "Make a bundle", create)
}

func (a *app) createBundle(ctx context.Context, o bundleOptions) error {
	defer a.board.Done("bundle", "")
	dir, isTar := o.out, strings.HasSuffix(o.out, ".tar")
	if isTar {
		dir += ".parts" // An interrupted run is taken up from here.
	}
	fill := a.bundleFromSpec
	if o.binaries != "" {
		fill = a.bundleFromBinaries
	}
	bundle, err := fill(ctx, dir, o)
	if err != nil {
		return err
	}
	for _, arch := range bundle.Architectures() {
		agent, err := artifact.FindAgent(ctx, arch, nil)
		if err == nil {
			err = bundle.Copy(ctx, artifact.Key{Kind: artifact.Agent, Arch: arch, Name: artifact.AgentName}, agent)
		}
		if err != nil {
			return err
		}
	}
	if isTar {
		if err := bundle.WriteTar(ctx, o.out); err != nil {
			return err
		}
		err = os.RemoveAll(dir)
	}
	a.board.Done("bundle", "written to "+o.out)
	return err
}

func (a *app) bundleFromBinaries(ctx context.Context, dir string, o bundleOptions) (*artifact.Writer, error) {
	version, arch, err := artifact.InspectBinaries(ctx, o.binaries)
	if err != nil {
		return nil, err
	}
	bundle, err := artifact.NewWriter(ctx, dir, version)
	if err != nil {
		return nil, err
	}
	return bundle, bundle.AddBinaries(ctx, o.binaries, arch, builtin.Recipes(), func(message string) { a.board.Progress("bundle", message) })
}

func (a *app) bundleFromSpec(ctx context.Context, dir string, o bundleOptions) (*artifact.Writer, error) {
	for _, arch := range o.architectures {
		if arch != "amd64" && arch != "arm64" {
			return nil, fmt.Errorf("unknown architecture %q; use amd64 or arm64", arch)
		}
	}
	in, err := a.load()
	if err != nil {
		return nil, err
	}
	target, err := config.ForBundle(ctx, in.Input, in.problems)
	a.warnAbout(in)
	if err != nil {
		return nil, err
	}
	bundle, err := artifact.NewWriter(ctx, dir, target.Kubernetes)
	if err != nil {
		return nil, err
	}
	return bundle, target.FillBundle(ctx, bundle, o.architectures, a.board)
}
