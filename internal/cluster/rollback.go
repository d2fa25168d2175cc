package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"slipway/internal/cluster/client"
	"slipway/internal/cluster/history"
	"slipway/internal/config"
	"slipway/internal/config/problem"
	"slipway/internal/config/resolve"
	"slipway/internal/config/spec"
	"slipway/internal/state"
)

// Rollback says where to go back to.
type Rollback struct {
	// Number is that of an entry; 0 for the last good one before the present.
	Number      int
	CrossOneWay bool
	// Objects supplies Secrets, as an input does.
	Objects spec.Objects
}

// PlannedRollback is a change, with the cluster as the entry's spec reaches it.
type PlannedRollback struct {
	*Cluster
	Change *Change
	Goal   state.Entry
}

// PlanRollback plans to apply what an earlier entry of the history did.
func PlanRollback(ctx context.Context, options client.Options, how Rollback) (*PlannedRollback, error) {
	entries, err := History(options.Store)
	if err != nil {
		return nil, err
	}
	planEntry := func(goal state.Entry, err error) (*PlannedRollback, error) {
		if err == nil && !how.CrossOneWay {
			err = entries.RefuseCrossing(goal)
		}
		if err != nil {
			return nil, err
		}
		return planReplay(ctx, options, goal, how.Objects)
	}
	if how.Number != 0 {
		return planEntry(entries.Goal(how.Number))
	}
	last, found := entries.LastGood()
	if !found {
		return nil, errors.New("the history has no apply that succeeded, so there is nothing to go back to")
	}
	// A run that failed is what there is to go back from, even if it has undone itself and left nothing to do.
	if entries.HasTriedSince(last) {
		planned, err := planReplay(ctx, options, last, how.Objects)
		if !how.CrossOneWay && (err != nil || !planned.Change.Plan.IsEmpty()) {
			err = cmp.Or(entries.RefuseCrossing(last), err)
		}
		return planned, err
	}
	return planEntry(entries.Before(last))
}

func planReplay(ctx context.Context, options client.Options, goal state.Entry, objects spec.Objects) (*PlannedRollback, error) {
	problems := &problem.List{}
	recording, input, err := reload(options.Store, goal.Input, objects, problems)
	if err != nil {
		return nil, fmt.Errorf("cannot go back to entry %d: %w", goal.Number, err)
	}
	input.Cluster.Spec = *client.Relocate(options.Store, &input.Cluster.Spec, recording.Locate)
	c, err := Open(ctx, options, &input.Cluster)
	if err != nil {
		return nil, err
	}
	target, err := config.For(ctx, c.replaying(ctx, recording), input, problems)
	if err != nil {
		return nil, fmt.Errorf("cannot go back to entry %d; nothing was changed:\n%w", goal.Number, err)
	}
	change, err := c.Plan(ctx, target)
	if err != nil {
		return nil, err
	}
	change.Plan.Warnings = slices.Concat(problems.Warnings(), change.Plan.Warnings)
	change.Origin = history.Origin{Command: fmt.Sprint("rollback ", goal.Number), Commit: goal.Commit, Dirty: goal.Dirty}
	return &PlannedRollback{Cluster: c, Change: change, Goal: goal}, nil
}

// replaying has a spec read from a recording, if there is one.
func (c *Cluster) replaying(ctx context.Context, recording *resolve.Recording) config.Running {
	running := c.running()
	if recording != nil {
		running.Replay = &resolve.Replay{Recording: recording, Held: sync.OnceValue(func() [][]byte { return c.heldSecrets(ctx) })}
	}
	return running
}

// reload returns a recording, and the input that its documents make.
func reload(store client.Store, id string, objects spec.Objects, problems *problem.List) (*resolve.Recording, *spec.Input, error) {
	recording, err := readRecording(store, id)
	if err != nil {
		return nil, nil, err
	}
	input := spec.Reload(recording.Documents, objects, problems)
	return recording, input, problems.Err()
}

func readRecording(store client.Store, id string) (*resolve.Recording, error) {
	packed, err := store.Input(id)
	if err != nil {
		return nil, fmt.Errorf("its input cannot be read: %w", err)
	}
	recording, err := resolve.UnpackRecording(fmt.Sprintf("the input %s in %s", id, store), packed)
	if err == nil {
		recording.Dir = cmp.Or(store.Paths()[id], recording.Dir)
	}
	return recording, err
}

// heldSecrets returns none if the stored Revisions cannot be read.
func (c *Cluster) heldSecrets(ctx context.Context) (held [][]byte) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	target, err := c.lastTarget(ctx)
	if err != nil {
		return nil
	}
	for _, pool := range target.Pools {
		for _, file := range pool.Revision.Files {
			if file.Secret && file.Remote == nil {
				held = append(held, file.Content)
			}
		}
	}
	return held
}
