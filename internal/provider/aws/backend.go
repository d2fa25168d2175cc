package aws

import (
	"context"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"slipway/internal/aws/bootstore"
	"slipway/internal/aws/ststoken"
	"slipway/internal/config/spec"
	"slipway/internal/provider"
)

// Open returns the Backend of a cluster whose nodes boot from the store.
func Open(ctx context.Context, about provider.Cluster, given *spec.Cluster, store bootstore.Store) (provider.Backend, error) {
	p, err := New(ctx, about, given, store)
	if err != nil {
		return provider.Backend{}, err
	}
	dialing := provider.Dialing(p.DialAPI)
	backend := provider.Backend{Machines: p, RouteAPI: dialing, Power: p, Stacks: p, Groups: p, BootStore: store, Doctor: p.Doctor}
	if given.Spec.HasIssuer() {
		backend.PublishTokenKeys = p.publishTokenKeys
	}
	if p.isEKS() {
		backend.Hosted = p
		backend.RouteAPI = func(config *rest.Config) {
			dialing(config)
			config.Host = "https://" + p.Endpoint()
			config.Wrap(transport.TokenSourceWrapTransport(ststoken.Tokens(context.WithoutCancel(ctx), about.Name, store.Region)))
		}
	}
	return backend, nil
}
