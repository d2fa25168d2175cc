package cluster

import (
	"context"
	"fmt"

	"slipway/internal/config/spec"
	"slipway/internal/provider"
	"slipway/internal/provider/local"
	"slipway/internal/provider/ssh"
	"slipway/internal/state"
)

// Doctor checks what a spec's provider needs; with no spec, what local needs.
func Doctor(ctx context.Context, store state.Store, given *spec.Cluster, reporter Reporter) ([]provider.Finding, error) {
	if given == nil || given.Spec.Provider.Local != nil {
		return local.Doctor(ctx), nil
	}
	c, err := Open(ctx, store, given, reporter)
	if err != nil {
		return nil, err
	}
	if c.applied.Provider.Name() != given.Spec.Provider.Name() {
		return nil, fmt.Errorf("the cluster %s exists on another provider", c.Name())
	}
	if hosts, ok := c.provider.(*ssh.Provider); ok {
		return hosts.Doctor(ctx, &given.Spec), nil
	}
	return c.cloud.Doctor(ctx), nil
}
