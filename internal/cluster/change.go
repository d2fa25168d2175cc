package cluster

import (
	"context"
	"errors"
	"fmt"
	"math"

	"slipway/internal/artifact"
	"slipway/internal/cluster/apply"
	"slipway/internal/cluster/history"
	"slipway/internal/cluster/live"
	"slipway/internal/cluster/observe"
	"slipway/internal/cluster/plan"
	"slipway/internal/cluster/supply"
	"slipway/internal/config"
	"slipway/internal/node/paths"
)

// Change is a plan, with all that it takes to run it.
type Change struct {
	apply.Input
	// Origin is for the history.
	Origin history.Origin
}

// Plan compares the target with what is really there.
func (c *Cluster) Plan(ctx context.Context, target *config.Target) (*Change, error) {
	return c.Preview(ctx, target, math.MaxInt)
}

// DefaultAskUpTo is about as many workers as can be asked in a few seconds.
const DefaultAskUpTo = 50

// Preview is Plan for a plan that is shown and not applied. With more workers than askUpTo,
// it learns through the API which of them are alike, and asks only a few of those.
func (c *Cluster) Preview(ctx context.Context, target *config.Target, askUpTo int) (*Change, error) {
	record := c.client.Record()
	if record.Restoring {
		return nil, errors.New("a restore of this cluster was interrupted; run slipway restore again")
	}
	if err := plan.RefuseFixedFields(record, c.client.Applied(), target); err != nil {
		return nil, err
	}
	if c.client.Backend.Stacks != nil && c.Exists() {
		if err := c.client.CanLogIn(); err != nil {
			return nil, fmt.Errorf("%w; without them there is no login to this provider's nodes, unless the cluster has security.stateKeys", err)
		}
	}
	seen, err := observe.Sampled(ctx, c.client, askUpTo)
	if err != nil {
		return nil, err
	}
	if c.isStopped(seen.Nodes) {
		return nil, fmt.Errorf("the cluster %s is stopped; run slipway start", c.Name())
	}
	return c.planFor(ctx, target, seen, func() (*plan.Plan, error) { return plan.Make(target, seen) })
}

func (c *Cluster) isStopped(nodes live.Nodes) bool {
	if stacks := c.client.Backend.Stacks; stacks != nil {
		return stacks.Stopped()
	}
	return len(nodes) > 0 && len(nodes.Where(func(n live.Node) bool { return n.Running })) == 0
}

// planFor completes seen for a target, and has makePlan plan from it.
func (c *Cluster) planFor(ctx context.Context, target *config.Target, seen *live.Cluster, makePlan func() (*plan.Plan, error)) (*Change, error) {
	if err := plan.RefuseVersion(target, seen); err != nil {
		return nil, err
	}
	supply, err := c.supplyFor(target)
	if err != nil {
		return nil, err
	}
	if seen.Compared, err = observe.Compare(ctx, c.client, seen, target, supply); err != nil {
		return nil, err
	}
	steps, err := c.withWorkloads(ctx, seen, makePlan)
	if err != nil {
		return nil, masked(err, target)
	}
	for i, warning := range steps.Warnings {
		steps.Warnings[i] = target.Mask(warning)
	}
	// What a bundle lacks shows without reading its files.
	for _, needs := range steps.Needs {
		if target.Bundle == nil {
			break
		}
		if _, err := supply.Gather(ctx, needs); err != nil {
			return nil, err
		}
	}
	return &Change{Input: apply.Input{Plan: steps, Seen: seen, Target: target, Supply: supply}, Origin: history.Origin{Command: "apply"}}, nil
}

// withWorkloads lists pods, which are many, only for a plan that moves some; it then plans again.
func (c *Cluster) withWorkloads(ctx context.Context, seen *live.Cluster, makePlan func() (*plan.Plan, error)) (*plan.Plan, error) {
	steps, err := makePlan()
	if err != nil || steps.New || len(steps.NodesLosingPods()) == 0 {
		return steps, err
	}
	if err = seen.APIDown; err == nil {
		seen.Workloads, err = observe.Workloads(ctx, c.client, steps.NodesLosingPods())
	}
	if err != nil {
		steps.Warnings = append(steps.Warnings, "the plan cannot name the pods that would be lost: "+err.Error())
		return steps, ctx.Err()
	}
	return makePlan()
}

func (c *Cluster) supplyFor(target *config.Target) (*supply.Supply, error) {
	return supply.New(target, func(message string) { c.client.Progress(c.Name(), message) })
}

// Apply runs a plan, and records that in the history. The caller holds the lock.
func (c *Cluster) Apply(ctx context.Context, change *Change) error {
	run := history.NewRun(c.client, change.Origin, change.Plan, change.Target)
	hasState := c.Exists()
	if change.Backup != nil { // A restore may take its state from the backup.
		_, err := c.client.Store.Load()
		hasState = err == nil
	}
	return c.recorded(ctx, run, hasState && run.IsNews(), func() error {
		return masked(apply.Run(ctx, c.client, change.Input, run), change.Target)
	})
}

// recorded leaves it to work to begin the entry of a cluster that may have no state yet.
func (c *Cluster) recorded(ctx context.Context, run *history.Run, beginsNow bool, work func() error) error {
	if beginsNow {
		if err := run.Begin(); err != nil {
			return fmt.Errorf("%w; nothing was changed", err)
		}
	}
	err := work()
	run.End(ctx, err)
	return err
}

// maskedError is one whose message shows no secret value of a chart.
type maskedError struct {
	error
	message string
}

func (e maskedError) Error() string { return e.message }
func (e maskedError) Unwrap() error { return e.error }

func masked(err error, target *config.Target) error {
	if err == nil || target == nil {
		return err
	}
	return maskedError{err, target.Mask(err.Error())}
}

// Saved returns the plan as a file holds it.
func (ch *Change) Saved() plan.Saved { return plan.Save(ch.Plan, ch.Target, ch.Seen) }

// Preload puts more images on the local machines that the change makes.
func (ch *Change) Preload(images []string) {
	for arch, needs := range ch.Plan.Needs {
		for _, image := range images {
			needs[paths.ExtraImagePath(image)] = artifact.Key{Kind: artifact.Image, Arch: arch, Name: image}
		}
	}
}
