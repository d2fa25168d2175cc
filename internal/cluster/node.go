package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"slipway/internal/artifact"
	"slipway/internal/cluster/apply"
	"slipway/internal/cluster/history"
	"slipway/internal/cluster/keys"
	"slipway/internal/cluster/live"
	"slipway/internal/cluster/payload"
	"slipway/internal/cluster/plan"
	"slipway/internal/cluster/rollout"
	"slipway/internal/config"
	"slipway/internal/config/compile"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/protocol"
	"slipway/internal/state"
	"slipway/internal/sys/text"
)

// PlanNodes plans a node command. A replacement gets what the last apply gave its pool;
// fromSpec is asked only if that cannot be had, or is out of date.
func (c *Cluster) PlanNodes(ctx context.Context, command plan.NodeCommand, fromSpec func() (*config.Target, error)) (*Change, error) {
	seen, err := c.look(ctx, state.NodeCommand)
	if err != nil {
		return nil, err
	}
	if command.Node != "" {
		i, err := c.indexOf(command.Node, seen.Nodes.Names())
		if err != nil {
			return nil, err
		}
		command.Node = seen.Nodes[i].Name
	}
	choice, err := plan.Choose(command, seen)
	if err != nil {
		return nil, err
	}
	change := &Change{Input: apply.Input{Seen: seen}, Origin: history.Origin{Command: command.String()}}
	switch command.Verb {
	case plan.VerbReboot:
		change.Plan, err = c.withWorkloads(ctx, seen, func() (*plan.Plan, error) { return plan.MakeReboots(seen, choice) })
	case plan.VerbUpdate:
		change.Plan, err = c.planUpdates(ctx, seen, choice)
	case plan.VerbReplace:
		err = c.planReplacements(ctx, change, choice, fromSpec)
	}
	return change, err
}

func (c *Cluster) planReplacements(ctx context.Context, change *Change, choice *plan.Choice, fromSpec func() (*config.Target, error)) (err error) {
	if change.Target, err = c.targetFor(ctx, change.Seen, choice.Node, fromSpec); err != nil {
		return err
	}
	for _, n := range choice.Nodes.Where(live.Node.IsSilent) {
		// A host that is down cannot become the successor, so nothing must be taken away for that.
		if err := c.client.InspectHost(ctx, n.Machine); err != nil {
			return fmt.Errorf("%s cannot be made anew on its host: %w; bring that back, or put another in its place in the spec, and apply; nothing was changed", n.Name, err)
		}
	}
	if change.Supply, err = c.supplyFor(change.Target); err != nil {
		return err
	}
	change.Plan, err = c.withWorkloads(ctx, change.Seen, func() (*plan.Plan, error) { return plan.MakeReplacements(change.Target, change.Seen, choice) })
	return err
}

// planUpdates has each node refresh its package lists, and name what is newer.
func (c *Cluster) planUpdates(ctx context.Context, seen *live.Cluster, choice *plan.Choice) (*plan.Plan, error) {
	if seen.Hosted {
		return nil, errors.New("nodes of EKS get their system's updates with a new image; set the pool's image, and apply")
	}
	type answer struct {
		protocol.Updates
		err error
	}
	nodes := choice.Nodes.Where(func(n live.Node) bool { return !n.IsSilent() })
	answers := rollout.Map(nodes, func(n live.Node) (a answer) {
		c.client.Progress(n.Name, "looking for updates")
		defer c.client.Done(n.Name, "")
		a.Updates, a.err = c.client.Agent(n.Machine).Updates(ctx)
		return a
	})
	updates, stale := map[string]protocol.Updates{}, []string{}
	for i, n := range nodes {
		a := answers[i]
		_, hasBegun := choice.Turn(n.Name)
		switch {
		case a.err != nil:
			return nil, fmt.Errorf("%s cannot name its updates: %w", n.Name, a.err)
		case len(a.Packages) == 0 && !a.Reboot && !hasBegun && !kubeobj.IsCordonedBySlipway(n.Object):
			choice.Spare(n.Name)
		}
		if a.Stale != "" {
			stale = append(stale, fmt.Sprintf("%s could not refresh all its package lists, so it may miss updates: %s", n.Name, text.Indent(a.Stale)))
		}
		updates[n.Name] = a.Updates
	}
	if len(choice.Nodes) == 0 && len(stale) > 0 {
		return nil, errors.New(strings.Join(stale, "\n"))
	}
	steps, err := c.withWorkloads(ctx, seen, func() (*plan.Plan, error) { return plan.MakeUpdates(seen, choice, updates) })
	if err == nil {
		steps.Warnings = append(steps.Warnings, stale...)
	}
	return steps, err
}

func (c *Cluster) targetFor(ctx context.Context, seen *live.Cluster, node string, fromSpec func() (*config.Target, error)) (*config.Target, error) {
	hasMovedOn := func(other live.Node) bool {
		return other.IsJoined() && other.Seen.Revision.ID != seen.Record.Pools[other.Pool].Revision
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
	others := seen.Nodes.Where(func(other live.Node) bool { return other.Name != node })
	if inForce := append(others.Versions(), seen.Record.Kubernetes); !slices.Contains(inForce, target.Kubernetes) {
		return nil, fmt.Errorf("the spec asks for Kubernetes %s, which no node runs yet; replace the node at %s, and upgrade afterwards",
			target.Kubernetes, inForce[0])
	}
	target = keys.ForSuccessor(target, seen)
	keys.CompareEncryption(ctx, c.client, seen, target)
	return target, nil
}

// lastTarget rebuilds the pools of the last apply from the state and the cluster. It has no bundle.
func (c *Cluster) lastTarget(ctx context.Context) (*config.Target, error) {
	record, applied := c.client.Record(), c.client.Applied()
	target := &config.Target{Spec: applied, Keyring: record.Keyring, Desired: &compile.Desired{Kubernetes: record.Kubernetes, Etcd: record.Etcd}}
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
