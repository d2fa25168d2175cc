package cluster

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"slipway/internal/artifact"
	"slipway/internal/cluster/apply"
	"slipway/internal/cluster/history"
	"slipway/internal/cluster/keys"
	"slipway/internal/cluster/live"
	"slipway/internal/cluster/observe"
	"slipway/internal/cluster/plan"
	"slipway/internal/cluster/supply"
	"slipway/internal/config"
	"slipway/internal/node/paths"
	"slipway/internal/state"
)

// Change is a plan, with all that it takes to run it.
type Change struct {
	apply.Input
	// Origin is for the history.
	Origin history.Origin
	// AllowDataLoss is the user's consent to the plan's Losses.
	AllowDataLoss bool
	// NeedsLook is set by Apply, if it has seen a check fail that did not stop it.
	NeedsLook bool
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
	// With another provider, the machines could not even be looked at.
	if err := plan.RefuseFixedFields(c.client.Record(), c.client.Applied(), target); err != nil {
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
	if c.isStopped(seen.Nodes) && !seen.Record.IsRestoring() {
		return nil, fmt.Errorf("the cluster %s is stopped; run slipway start", c.Name())
	}
	// An API that takes no write is no use to a plan, which then changes the control plane first.
	seen.APIDown = cmp.Or(seen.APIDown, seen.Nodes.FullStore())
	return c.planFor(ctx, state.Apply, target, seen, func() (*plan.Plan, error) { return plan.Make(target, seen) })
}

func (c *Cluster) isStopped(nodes live.Nodes) bool {
	if stacks := c.client.Backend.Stacks; stacks != nil {
		return stacks.Stopped()
	}
	return len(nodes) > 0 && len(nodes.Where(func(n live.Node) bool { return n.Running })) == 0
}

// planFor completes seen for a target, and has makePlan plan from it.
func (c *Cluster) planFor(ctx context.Context, kind state.Kind, target *config.Target, seen *live.Cluster,
	makePlan func() (*plan.Plan, error)) (*Change, error) {
	if err := plan.Admit(kind, target, seen); err != nil {
		return nil, err
	}
	supply, err := c.supplyFor(target)
	if err != nil {
		return nil, err
	}
	if seen.Compared, err = observe.Compare(ctx, c.client, seen, target, supply); err != nil {
		return nil, err
	}
	keys.CompareEncryption(ctx, c.client, seen, target)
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

// withWorkloads lists pods, which are many, only for a plan that puts some at risk; it then plans again.
func (c *Cluster) withWorkloads(ctx context.Context, seen *live.Cluster, makePlan func() (*plan.Plan, error)) (*plan.Plan, error) {
	steps, err := makePlan()
	if err != nil || steps.New || len(steps.NodesAtRisk()) == 0 {
		return steps, err
	}
	seen.Workloads = c.workloads(ctx, seen, steps.NodesAtRisk())
	if steps, err = makePlan(); err == nil && seen.Workloads.Unknown != nil {
		steps.Warnings = append(steps.Warnings, "the plan cannot name the pods that would be lost: "+seen.Workloads.Unknown.Error())
	}
	return steps, cmp.Or(ctx.Err(), err)
}

func (c *Cluster) workloads(ctx context.Context, seen *live.Cluster, nodes []string) live.Workloads {
	if seen.APIDown != nil {
		return live.Workloads{Unknown: seen.APIDown}
	}
	return observe.Workloads(ctx, c.client, nodes...)
}

// look reads the cluster for a command, and refuses one that the guards stop whatever it would do.
func (c *Cluster) look(ctx context.Context, kind state.Kind) (*live.Cluster, error) {
	seen, err := observe.Settled(ctx, c.client)
	if err != nil {
		return nil, err
	}
	return seen, plan.Admit(kind, nil, seen)
}

func (c *Cluster) supplyFor(target *config.Target) (*supply.Supply, error) {
	return supply.New(target, func(message string) { c.client.Progress(c.Name(), message) })
}

// Apply runs a plan, and records that in the history. The caller holds the lock.
func (c *Cluster) Apply(ctx context.Context, change *Change) error {
	if losses := change.Plan.Losses(); losses != nil && !change.AllowDataLoss {
		return masked(losses.Refusal(), change.Target)
	}
	run := history.NewRun(c.client, change.Origin, change.Plan, change.Target)
	hasState := c.Exists()
	if change.Plan.Operation.Kind == state.Restore { // A restore may take its state from the backup.
		_, err := c.client.Store.Load()
		hasState = err == nil
	}
	return c.recorded(ctx, run, hasState && run.IsNews(), func() (err error) {
		change.NeedsLook, err = apply.Run(ctx, c.client, change.Input, run)
		return masked(err, change.Target)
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
