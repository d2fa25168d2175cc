package local

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"

	"slipway/internal/artifact"
	"slipway/internal/node/revision"
)

const (
	unpackScript = "/usr/local/sbin/slipway-unpack.sh"
	// preloadDir is where the boot script looks for unpacked images.
	preloadDir = "/opt/slipway-images"
)

// ensurePreload returns the volume in which the store's images lie unpacked, so that no node
// has to import them. A layer of the node image would not do: overlayfs cannot hold another's whiteouts.
func (p *Provider) ensurePreload(ctx context.Context, store artifact.Set) (string, error) {
	if !slices.ContainsFunc(slices.Collect(maps.Keys(store)), func(name string) bool { return path.Ext(name) == ".tar" }) {
		return "", nil
	}
	e, volume := p.memory.Engine, "slipway-images-"+revision.Hash(store.Digest())
	if _, err := e.run(ctx, "volume", "inspect", volume); err == nil {
		return volume, nil
	}
	p.cluster.Progress("unpacking the nodes' images")
	name := p.networkName() + "-build"
	if err := p.launch(ctx, name, slices.Concat(e.creation("run"), e.machineFlags(), []string{"--rm", "--name=" + name, "--network=none",
		"--label=" + clusterLabel + "=" + p.cluster.UID, "--volume=" + volume + ":" + preloadDir, p.image, unpackScript, preloadDir})); err != nil {
		return "", errors.Join(err, p.removeVolumes(context.WithoutCancel(ctx), volume))
	}
	return volume, nil
}
