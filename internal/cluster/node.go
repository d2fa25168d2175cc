package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/artifact"
	"slipway/internal/cluster/plan"
	"slipway/internal/config/compile"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/provider"
	"slipway/internal/state"
)

// runOn starts work on one node of the cluster as it is, with no spec.
func (c *Cluster) runOn(ctx context.Context, name string) (*run, *node, error) {
	machine, err := c.machine(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	o, err := c.settled(ctx)
	if err != nil {
		return nil, nil, err
	}
	r := &run{Cluster: c, Change: &Change{observed: o, members: map[string][]*node{}, needs: map[string]map[string]artifact.Key{}}}
	for _, n := range o.nodes {
		r.members[n.Pool] = append(r.members[n.Pool], n)
	}
	return r, o.find(machine.Name), nil
}

// Reboot drains a node, reboots it, and returns when it is Ready again.
func (c *Cluster) Reboot(ctx context.Context, name string) error {
	r, n, err := c.runOn(ctx, name)
	if err != nil {
		return err
	}
	if n.unreachable != nil {
		return fmt.Errorf("%s is unreachable: %w", n.Name, n.unreachable)
	}
	if err := r.checkQuorumWithout(ctx, n); err != nil {
		return fmt.Errorf("%s was not rebooted: %w", n.Name, err)
	}
	if r.observed.apiDown == nil {
		if err := c.drain(ctx, n, c.drainTimeout(n.Pool)); err != nil {
			return fmt.Errorf("%s was not rebooted: %w", n.Name, err)
		}
	}
	// The reboot may cut the answer off; whether it happened shows in the boot id.
	_ = c.provider.Run(ctx, n.Machine, provider.Command{Args: []string{paths.AgentPath, "agent", "reboot"}})
	if err := c.awaitBoot(ctx, n, n.seen.BootID); err != nil {
		return err
	}
	if err := c.uncordon(ctx, n); err != nil {
		return err
	}
	defer c.reporter.Done(c.Name(), "")
	return c.awaitDNS(ctx, []*node{n})
}

// Replace gives a node a new machine, with what the last apply gave its pool.
// fromSpec is asked only if that cannot be had, or is out of date.
func (c *Cluster) Replace(ctx context.Context, name string, force bool, fromSpec func() (*Target, error)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r, n, err := c.runOn(ctx, name)
	if err != nil {
		return err
	}
	if n.unreachable != nil && !force {
		return fmt.Errorf("%s is unreachable, so it cannot be drained: %w; use --force if it is gone for good", n.Name, n.unreachable)
	}
	if r.target, err = r.targetFor(ctx, n, fromSpec); err != nil {
		return err
	}
	pool := r.target.Pool(n.Pool)
	if pool == nil {
		return fmt.Errorf("no apply has finished for pool %s; run slipway apply", n.Pool)
	}
	if r.supply, err = c.newSupply(r.target.Kubernetes, r.target.Bundle, r.target.Spec.Registry.URL == ""); err != nil {
		return err
	}
	n.wanted = n.Machine
	n.wanted.UserData = pool.UserData
	r.Steps = []plan.Step{{Action: plan.ReplaceNodes}}
	r.needWholeStore(n)
	wasUnfinished := c.record.Unfinished
	if err := r.prepare(ctx); err != nil {
		return err
	}
	if err := r.replace(ctx, pool, n, force); err != nil {
		return err
	}
	if !n.absent {
		r.arrived = append(r.arrived, n)
	}
	defer c.reporter.Done(c.Name(), "")
	return errors.Join(c.awaitDNS(ctx, r.arrived), c.update(func(record *state.Record) { record.Unfinished = wasUnfinished }))
}

func (r *run) targetFor(ctx context.Context, n *node, fromSpec func() (*Target, error)) (*Target, error) {
	movedOn := r.observed.where(func(other *node) bool {
		return other.isMember() && other.seen.Revision.ID != r.record.Pools[other.Pool].Revision
	})
	if r.observed.apiDown == nil && len(movedOn) == 0 {
		return r.lastTarget(ctx)
	}
	target, err := fromSpec()
	if err != nil {
		return nil, fmt.Errorf("the API is down or a change is unfinished, so the node's settings must come from the spec: %w", err)
	}
	others := &observed{nodes: r.observed.where(func(other *node) bool { return other != n })}
	if inForce := append(others.versionsInForce(), r.record.Kubernetes); !slices.Contains(inForce, target.Kubernetes) {
		return nil, fmt.Errorf("the spec asks for Kubernetes %s, which no node runs yet; replace the node at %s, and upgrade afterwards", target.Kubernetes, inForce[0])
	}
	return target, errors.Join(r.checkFixedFields(target), r.checkVersion(target, others))
}

// lastTarget rebuilds the pools of the last apply from the state and the cluster.
func (c *Cluster) lastTarget(ctx context.Context) (target *Target, err error) {
	target = &Target{Spec: c.applied, Desired: &compile.Desired{Kubernetes: c.record.Kubernetes}}
	if location := bundleLocation(c.applied); location != "" {
		if target.Bundle, err = artifact.Open(ctx, location); err != nil {
			return nil, err
		}
	}
	for _, pool := range c.applied.AllPools() {
		known, wasApplied := c.record.Pools[pool.Name]
		if !wasApplied {
			continue
		}
		payload, err := c.readPayload(ctx, pool.Name, known.Revision)
		if err != nil {
			return nil, fmt.Errorf("cannot read the Revision of pool %s: %w; run slipway apply", pool.Name, err)
		}
		target.Pools = append(target.Pools, compile.Pool{Name: pool.Name, Revision: payload, UserData: known.UserData, Marks: known.Marks,
			DrainTimeout: known.DrainTimeout, Arch: pool.Arch(), Karpenter: pool.Karpenter})
	}
	return target, nil
}

func (c *Cluster) readPayload(ctx context.Context, pool, id string) (*revision.Revision, error) {
	if c.cloud != nil {
		return c.depot.Revision(ctx, pool, id)
	}
	client, err := c.api(ctx)
	if err != nil {
		return nil, err
	}
	secret, err := client.Core.Secrets(protocol.Namespace).Get(ctx, protocol.PayloadName(pool, id), meta.GetOptions{})
	if err != nil {
		return nil, err
	}
	return revision.Unpack(secret.Data[protocol.PayloadKey])
}
