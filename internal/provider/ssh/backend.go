package ssh

import (
	"context"

	"slipway/internal/config/spec"
	"slipway/internal/provider"
)

// Open implements provider.Opener.
func Open(_ context.Context, about provider.Cluster, given *spec.Cluster) (provider.Backend, error) {
	p, err := New(about, &given.Spec)
	doctor := func(ctx context.Context) []provider.Finding { return p.Doctor(ctx, &given.Spec) }
	return provider.Backend{Machines: p, KeptDir: "/", RouteAPI: provider.Dialing(p.DialAPI), Doctor: doctor, Inspect: p.Inspect}, err
}
