package engine

import (
	"context"
	"errors"

	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/node/systemd"
)

// Check judges the node's own services as they are now, with nothing excused. It changes nothing.
func (e *Engine) Check(ctx context.Context) error {
	ledger, err := e.Ledger()
	if err != nil {
		return err
	}
	// A unit that systemd will start again gets time to come up. One that it has
	// given up does not, and in the end the enabled ones must stay up.
	var ended, enabled []string
	for _, unit := range ledger.Current.Units {
		if unit.State == revision.Off || unit.Name == systemd.KubeletUnit || unit.Name == systemd.ContainerdUnit {
			continue
		}
		status, err := e.Services.Status(ctx, unit.Name)
		if err != nil {
			return err
		}
		if !status.Active {
			ended = append(ended, unit.Name)
		}
		if unit.State == revision.On {
			enabled = append(enabled, unit.Name)
		}
	}
	for _, units := range [][]string{ended, enabled} {
		if _, err := e.Judge.Await(ctx, ledger.Current, Trial{Disturbed: units, Skip: protocol.CheckNames, Final: true}); err != nil {
			return errors.New(ledger.mask(err.Error()))
		}
	}
	return nil
}

// Inspect returns the outcome of each probe, those of workloads too.
func (e *Engine) Inspect(ctx context.Context, skip []string, quick bool) ([]protocol.Result, error) {
	ledger, err := e.Ledger()
	if err != nil {
		return nil, err
	}
	results := e.Judge.Survey(ctx, ledger.Current, skip, quick).Results
	for i := range results {
		results[i].Message = ledger.mask(results[i].Message)
	}
	return results, ctx.Err()
}

// Recheck says what has gone wrong since the node passed the trial of its last change.
func (e *Engine) Recheck(ctx context.Context) error {
	ledger, err := e.Ledger()
	if err != nil || ledger.Passed == nil {
		return err
	}
	trial := *ledger.Passed
	trial.Final, trial.Late = true, true
	if _, err := e.Judge.Await(ctx, ledger.Current, trial); err != nil {
		return errors.New(ledger.mask(err.Error()))
	}
	return nil
}
