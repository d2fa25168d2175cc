package cluster

import (
	"context"
	"fmt"

	"slipway/internal/cluster/apply"
	"slipway/internal/cluster/history"
	"slipway/internal/cluster/keys"
	"slipway/internal/cluster/plan"
	"slipway/internal/node/keyring"
	"slipway/internal/state"
)

// PlanRotation plans the next stage of a rotation, or the first of a new one. With back, it plans the way to the stage before.
// It needs no spec. The cluster must be opened anew for each stage.
func (c *Cluster) PlanRotation(ctx context.Context, kind keyring.Kind, back bool) (*Change, error) {
	record := c.client.Record()
	if err := plan.RefuseRotation(kind, back, record, c.client.Traits); err != nil {
		return nil, err
	}
	stored, err := c.client.StoredKeys()
	if err != nil {
		return nil, err
	}
	rotation := plan.Rotation{Kind: kind, Back: back}
	if rotation.To, err = keys.NextStage(stored, kind, record.Keyring, back); err != nil {
		return nil, err
	}
	seen, err := c.look(ctx, state.Rotation)
	if err != nil {
		return nil, err
	}
	if seen.APIDown != nil {
		return nil, fmt.Errorf("a rotation needs the API: %w", seen.APIDown)
	}
	applied, err := c.lastTarget(ctx)
	if err != nil {
		return nil, err
	}
	target := applied.WithKeys(record.Keyring.With(kind, rotation.To))
	if seen.Compared, err = keys.Observe(ctx, c.client, seen, target, kind); err != nil {
		return nil, err
	}
	steps, err := plan.MakeRotation(applied, target, seen, rotation)
	return &Change{Input: apply.Input{Plan: steps, Seen: seen, Target: target, NewKeys: stored}, Origin: history.Origin{Command: "rotate " + string(kind)}}, err
}
