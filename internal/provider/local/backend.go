package local

import (
	"context"

	"slipway/internal/config/spec"
	"slipway/internal/node/paths"
	"slipway/internal/provider"
)

// Open implements provider.Opener.
func Open(ctx context.Context, about provider.Cluster, given *spec.Cluster) (provider.Backend, error) {
	p, err := New(ctx, about, *given.Spec.Provider.Local)
	// It reads the files to build the node image.
	return provider.Backend{Machines: p, RouteAPI: provider.Dialing(p.DialAPI), Power: p, Doctor: Doctor, VerifiesStore: true, KeptDir: paths.VolumeDir,
		ServiceAddresses: func() string { return spec.LocalServiceAddresses(p.memory.Subnet) }}, err
}
