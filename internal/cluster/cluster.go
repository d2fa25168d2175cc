// Package cluster is what the commands call. It joins the packages below it:
// observe reads a cluster, plan works out the steps, and apply runs them.
package cluster

import (
	"context"
	"errors"
	"fmt"

	"slipway/internal/cluster/checks"
	"slipway/internal/cluster/client"
	"slipway/internal/config/spec"
	"slipway/internal/provider"
	"slipway/internal/state"
)

// Cluster is one cluster, which may not exist yet.
type Cluster struct {
	client *client.Client
	check  checks.Checker
}

// Open opens a cluster. Without a spec it must exist.
func Open(ctx context.Context, options client.Options, given *spec.Cluster) (*Cluster, error) {
	record, err := options.Store.Load()
	if errors.Is(err, state.ErrNotFound) && given != nil {
		return open(ctx, options, state.NewRecord(given.Metadata.Name), false, given)
	} else if err != nil {
		return nil, err
	}
	return open(ctx, options, record, true, given)
}

func open(ctx context.Context, options client.Options, record *state.Record, exists bool, given *spec.Cluster) (*Cluster, error) {
	c, err := client.New(ctx, options, *record, exists, given)
	if err != nil {
		return nil, err
	}
	return &Cluster{client: c, check: checks.Checker{Client: c}}, nil
}

// Name returns the cluster's name.
func (c *Cluster) Name() string { return c.client.Name }

// Exists reports whether the cluster has state.
func (c *Cluster) Exists() bool { return c.client.Exists() }

// IsHosted reports whether a cloud runs the control plane.
func (c *Cluster) IsHosted() bool { return c.client.Hosted }

// Addons lists the objects that add-ons brought.
func (c *Cluster) Addons() []state.Object { return c.client.Record().Objects }

// Doctor checks what the provider needs.
func (c *Cluster) Doctor(ctx context.Context, given *spec.Cluster) ([]provider.Finding, error) {
	if c.client.Applied().Provider.Name() != given.Spec.Provider.Name() {
		return nil, fmt.Errorf("the cluster %s exists on another provider", c.Name())
	}
	return c.client.Backend.Doctor(ctx), nil
}
