package cluster

import (
	"context"
	"errors"
	"slices"

	"slipway/internal/backup"
	"slipway/internal/cluster/catalog"
	"slipway/internal/cluster/client"
	"slipway/internal/config"
	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/provider"
	"slipway/internal/state"
)

// Catalog returns that of a cluster's backups. input may be nil. With neither that nor a state, it has what delete has left.
func Catalog(ctx context.Context, options client.Options, name string, input *spec.Input) (catalog.Catalog, error) {
	var given *spec.Cluster
	if input != nil {
		given = &input.Cluster
	}
	c, err := Open(ctx, options, given)
	if errors.Is(err, state.ErrNotFound) {
		return catalog.Catalog{Reporter: options.Reporter, Store: options.Store, Cluster: name}, nil
	} else if err != nil {
		return catalog.Catalog{}, err
	}
	return c.catalog(ctx, input)
}

func (c *Cluster) catalog(ctx context.Context, input *spec.Input) (catalog.Catalog, error) {
	found := catalog.Catalog{Reporter: c.client.Reporter, Store: c.client.Store, Cluster: c.Name()}
	if c.client.Hosted {
		return found, errHosted
	}
	var machines []provider.Machine
	if c.Exists() {
		var err error
		if machines, err = c.client.Machines(ctx); err != nil {
			return found, err
		}
		found.UID = c.client.Record().UID
	}
	running := c.running()
	if input == nil {
		// Without it, the bucket is asked with the user's own settings for AWS.
		recording, recorded, _ := reload(c.client.Store, c.client.Record().Input, nil, &problem.List{})
		input, running = recorded, c.replaying(ctx, recording)
	}
	wanted := c.client.Applied()
	if input != nil {
		wanted = &input.Cluster.Spec
	}
	for _, machine := range withHosts(machines, wanted) {
		// In a cloud, copies go to the state's bucket and to no worker.
		if !c.client.IsGrouped(machine.Pool) && machine.Running {
			found.Shelves = append(found.Shelves, catalog.Shelf{Name: machine.Name, List: func(ctx context.Context) ([]backup.Copy, error) {
				return c.client.Agent(machine).Backups(ctx, c.Name())
			}})
		}
	}
	if to := wanted.BackupSchedule().To; to.Address != "" {
		found.Shelves = append(found.Shelves, catalog.Shelf{Name: to.Address, List: func(listing context.Context) ([]backup.Copy, error) {
			bucket, err := backup.OpenBucket(listing, c.Name(), to, config.BackupLogin(listing, running, input))
			if err != nil {
				return nil, err
			}
			return bucket.Copies(listing)
		}})
	}
	return found, nil
}

// withHosts adds those of a spec that the state does not know, as it may be lost.
func withHosts(machines []provider.Machine, wanted *spec.ClusterSpec) []provider.Machine {
	for _, pool := range wanted.AllPools() {
		for _, host := range pool.Hosts {
			if !slices.ContainsFunc(machines, func(m provider.Machine) bool { return m.Host == host }) {
				machines = append(machines, provider.Machine{Name: host, Host: host, Pool: pool.Name, Running: true})
			}
		}
	}
	return machines
}
