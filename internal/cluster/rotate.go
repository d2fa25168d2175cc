package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"slipway/internal/cluster/apply"
	"slipway/internal/cluster/history"
	"slipway/internal/cluster/observe"
	"slipway/internal/cluster/plan"
	"slipway/internal/node/keyring"
	"slipway/internal/pki"
)

// PlanRotation plans the next stage of a rotation, or the first of a new one. With back, it plans the way to the stage before.
// It needs no spec. The cluster must be opened anew for each stage.
func (c *Cluster) PlanRotation(ctx context.Context, kind keyring.Kind, back bool) (*Change, error) {
	record := c.client.Record()
	if err := plan.RefuseRotation(kind, back, record, c.client.Traits); err != nil {
		return nil, err
	}
	keys, err := c.client.StoredKeys()
	if err != nil {
		return nil, err
	}
	rotation := plan.Rotation{Kind: kind, Back: back}
	if rotation.To, err = nextStage(keys, kind, record.Keyring, back); err != nil {
		return nil, err
	}
	seen, err := observe.Settled(ctx, c.client)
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
	if seen.Compared, err = observe.ForRotation(ctx, c.client, seen, target, kind); err != nil {
		return nil, err
	}
	steps, err := plan.MakeRotation(applied, target, seen, rotation)
	return &Change{Input: apply.Input{Plan: steps, Seen: seen, Target: target, NewKeys: keys}, Origin: history.Origin{Command: "rotate " + string(kind)}}, err
}

// nextStage adds to keys what a first stage needs.
func nextStage(keys pki.Keys, kind keyring.Kind, rings keyring.Keyring, back bool) (keyring.Ring, error) {
	ring := rings[kind]
	switch {
	case back:
		return ring.Back(), nil
	case ring.IsRotating():
		return ring.Forward(), nil
	case !rings.Has(kind):
		ring = keys.Adopt(kind)
	}
	next, err := keys.Successor(kind, ring)
	ring.Next = &next
	return ring, err
}

// rotationWarnings names the rotations that have begun and not ended.
func (c *Cluster) rotationWarnings() (warnings []string) {
	rings := c.client.Record().Keyring
	for _, kind := range slices.Sorted(maps.Keys(rings)) {
		if rings[kind].IsRotating() {
			warnings = append(warnings, fmt.Sprintf("the old %s key is still trusted; finish with slipway rotate %[1]s, or go back with --undo", kind))
		}
	}
	return warnings
}
