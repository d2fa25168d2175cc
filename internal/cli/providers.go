package cli

import (
	"context"
	"fmt"

	"slipway/internal/aws/bootstore"
	"slipway/internal/cluster/client"
	"slipway/internal/config/spec"
	"slipway/internal/provider"
	"slipway/internal/provider/aws"
	"slipway/internal/provider/local"
	"slipway/internal/provider/ssh"
	"slipway/internal/state"
)

// at returns the way to the cluster whose state is in store, on whichever provider its spec names.
func (a *app) at(store state.Store) client.Options {
	open := func(ctx context.Context, about provider.Cluster, given *spec.Cluster) (provider.Backend, error) {
		switch {
		case given.Spec.Provider.Cloud() != nil:
			return openAWS(ctx, store, about, given)
		case given.Spec.Provider.SSH != nil:
			return ssh.Open(ctx, about, given)
		default:
			return local.Open(ctx, about, given)
		}
	}
	return client.Options{Store: store, Provider: open, Reporter: a.board}
}

func openAWS(ctx context.Context, store state.Store, about provider.Cluster, given *spec.Cluster) (provider.Backend, error) {
	switch folder, wanted := store.Bucket(), given.Folder(); {
	case folder == nil || folder.String() != wanted.String():
		return provider.Backend{}, fmt.Errorf("the state is in %s, but nodes boot from %s; keep it where the spec says", store, wanted)
	case folder.Region != wanted.Region:
		return provider.Backend{}, fmt.Errorf("the bucket %s is in %s, but the cluster in %s; use a bucket of the cluster's region",
			folder.Bucket, folder.Region, wanted.Region)
	default:
		return aws.Open(ctx, about, given, bootstore.Store{Folder: folder})
	}
}
