package engine

import (
	"context"
	"errors"
	"maps"
	"slices"

	"slipway/internal/node/systemd"
)

// Pending is what the guard needs to know of a change that is under way.
type Pending struct {
	// Reboots marks a change to what only a boot reads.
	Reboots bool
	// Rebooting marks one that has asked for its reboot in this boot.
	Rebooting bool
	// Aborted marks one that the guard has stepped into before.
	Aborted bool
}

// Pending returns nil if no change is under way that could be undone.
func (e *Engine) Pending() (*Pending, error) {
	ledger, j, err := e.openJournal()
	if err != nil || j == nil || !ledger.Joined {
		return nil, err
	}
	return &Pending{Reboots: j.BeganIn != "", Rebooting: j.AwaitsBootAfter == e.Host.BootID(), Aborted: j.Aborted}, nil
}

// Abort undoes as much of a change as its agent, which must not run, needs in
// order to run again. That agent then finishes the revert. With rebooting, the
// caller reboots the node next, so the agent need not.
func (e *Engine) Abort(ctx context.Context, cause string, rebooting bool) error {
	_, j, err := e.openJournal()
	if err != nil || j == nil {
		return err
	}
	if j.Cause == "" {
		j.Cause = cause
	}
	j.Aborted = true
	if err := e.save(journalPath, j); err != nil {
		return err
	}
	var troubles []error
	// A unit may be what holds the agent down. In a shutdown, it may be what does not stop.
	for _, name := range slices.Sorted(maps.Keys(j.Before.Units)) {
		if !rebooting && name != systemd.AgentUnit {
			troubles = append(troubles, e.lower(ctx, name, j.Before.Units[name]))
		}
	}
	if err := e.restoreFiles(j.Before); err != nil {
		return err
	}
	if rebooting {
		j.RestoredIn = e.Host.BootID()
		return e.save(journalPath, j)
	}
	return errors.Join(append(troubles, e.Services.Reload(ctx))...)
}
