package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"slipway/internal/artifact"
	"slipway/internal/cluster/apply"
	"slipway/internal/cluster/live"
	"slipway/internal/cluster/observe"
	"slipway/internal/cluster/payload"
	"slipway/internal/cluster/plan"
	"slipway/internal/config"
	"slipway/internal/config/compile"
)

// observeNode looks at the cluster, and finds a node in it by its name, with or without the cluster's.
func (c *Cluster) observeNode(ctx context.Context, name string) (*live.Cluster, live.Node, error) {
	seen, err := observe.Settled(ctx, c.client)
	if err != nil {
		return nil, live.Node{}, err
	}
	i, err := c.indexOf(name, seen.Nodes.Names())
	if err != nil {
		return nil, live.Node{}, err
	}
	return seen, seen.Nodes[i], nil
}

// PlanReboot plans to drain a node and reboot it.
func (c *Cluster) PlanReboot(ctx context.Context, name string) (*Change, error) {
	seen, n, err := c.observeNode(ctx, name)
	if err != nil {
		return nil, err
	}
	steps, err := c.withWorkloads(ctx, seen, func() (*plan.Plan, error) { return plan.MakeReboot(seen, n) })
	return &Change{apply.Input{Plan: steps, Seen: seen}}, err
}

// PlanReplacement plans to give a node a new machine, with what the last apply gave its pool.
// fromSpec is asked only if that cannot be had, or is out of date.
func (c *Cluster) PlanReplacement(ctx context.Context, name string, force bool, fromSpec func() (*config.Target, error)) (*Change, error) {
	seen, n, err := c.observeNode(ctx, name)
	if err != nil {
		return nil, err
	}
	if err := plan.RefuseReplacement(n, force); err != nil {
		return nil, err
	}
	target, err := c.targetFor(ctx, seen, n, fromSpec)
	if err != nil {
		return nil, err
	}
	supply, err := c.supplyFor(target)
	if err != nil {
		return nil, err
	}
	steps, err := c.withWorkloads(ctx, seen, func() (*plan.Plan, error) { return plan.MakeReplacement(target, seen, n, force) })
	return &Change{apply.Input{Plan: steps, Seen: seen, Target: target, Supply: supply}}, err
}

func (c *Cluster) targetFor(ctx context.Context, seen *live.Cluster, n live.Node, fromSpec func() (*config.Target, error)) (*config.Target, error) {
	hasMovedOn := func(other live.Node) bool {
		return other.IsMember() && other.Seen.Revision.ID != seen.Record.Pools[other.Pool].Revision
	}
	if seen.APIDown == nil && !slices.ContainsFunc(seen.Nodes, hasMovedOn) {
		target, err := c.lastTarget(ctx)
		if location := config.BundleLocation(c.client.Applied()); location != "" && err == nil {
			target.Bundle, err = artifact.Open(ctx, location)
		}
		return target, err
	}
	target, err := fromSpec()
	if err != nil {
		return nil, fmt.Errorf("the API is down or a change is unfinished, so the node's settings must come from the spec: %w", err)
	}
	others := *seen
	others.Nodes = seen.Nodes.Where(func(other live.Node) bool { return other.Name != n.Name })
	if inForce := append(others.Nodes.Versions(), seen.Record.Kubernetes); !slices.Contains(inForce, target.Kubernetes) {
		return nil, fmt.Errorf("the spec asks for Kubernetes %s, which no node runs yet; replace the node at %s, and upgrade afterwards",
			target.Kubernetes, inForce[0])
	}
	return target, errors.Join(plan.RefuseFixedFields(seen.Record, seen.Applied, target), plan.RefuseVersion(target, &others))
}

// lastTarget rebuilds the pools of the last apply from the state and the cluster. It has no bundle.
func (c *Cluster) lastTarget(ctx context.Context) (*config.Target, error) {
	record, applied := c.client.Record(), c.client.Applied()
	target := &config.Target{Spec: applied, Keyring: record.Keyring, Desired: &compile.Desired{Kubernetes: record.Kubernetes}}
	for _, pool := range applied.AllPools() {
		known, wasApplied := record.Pools[pool.Name]
		if !wasApplied {
			continue
		}
		stored, err := payload.Of(c.client).Get(ctx, pool.Name, known.Revision)
		if err != nil {
			return nil, fmt.Errorf("cannot read the Revision of pool %s: %w; run slipway apply", pool.Name, err)
		}
		rebuilt := compile.PoolOf(applied, pool, stored)
		rebuilt.UserData, rebuilt.Marks, rebuilt.DrainTimeout = known.UserData, known.Marks, known.DrainTimeout
		target.Pools = append(target.Pools, rebuilt)
	}
	return target, nil
}
