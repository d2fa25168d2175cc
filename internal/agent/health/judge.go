// Package health decides, on the node, whether a change has left it well.
package health

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"slipway/internal/agent/engine"
	"slipway/internal/retry"
	"slipway/internal/revision"
)

// Probe is one thing that holds on a healthy node.
type Probe struct {
	// Name is that of the unit or component probed, if there is one.
	Name    string
	Timeout time.Duration
	// Try returns what tells this run of the subject from the next, if anything
	// does. An error marked by retry.Final will not go away by waiting.
	Try func(ctx context.Context, fairSince time.Time) (run string, err error)
}

// Judge implements engine.Judge.
type Judge struct {
	// Probes lists what must hold, each after those that it depends on.
	Probes func(*revision.Revision, engine.Trial) []Probe
	// Settle is how long what was started must stay up.
	Settle   time.Duration
	Interval time.Duration
}

const tryTimeout = 5 * time.Second

// Failing implements engine.Judge.
func (j Judge) Failing(ctx context.Context, r *revision.Revision) []string {
	probes := j.Probes(r, engine.Trial{Final: true, Patient: true})
	names := make([]string, len(probes))
	var trying sync.WaitGroup
	for i, probe := range probes {
		trying.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, min(probe.Timeout, 2*tryTimeout))
			defer cancel()
			if _, err := probe.Try(ctx, time.Time{}); err != nil {
				names[i] = probe.Name
			}
		})
	}
	trying.Wait()
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// Await implements engine.Judge.
func (j Judge) Await(ctx context.Context, r *revision.Revision, trial engine.Trial) ([]string, error) {
	h := hearing{Judge: j, trial: trial, fairSince: trial.Since, runs: map[string]string{}}
	h.probes = j.Probes(r, trial)
	if err := h.passAll(ctx); err != nil || !trial.Final || h.lastStart.IsZero() {
		return h.warnings, err
	}
	if !retry.Sleep(ctx, j.Settle-time.Since(h.lastStart)) {
		return nil, ctx.Err()
	}
	err := h.passAll(ctx)
	return h.warnings, err
}

// hearing is one trial under way.
type hearing struct {
	Judge
	trial  engine.Trial
	probes []Probe
	// fairSince is when the last thing that others depend on came up. A crash
	// before then may not be the crasher's fault.
	fairSince time.Time
	// lastStart is when the last thing that was started was first seen well.
	lastStart time.Time
	runs      map[string]string
	warnings  []string
}

func (h *hearing) passAll(ctx context.Context) error {
	var passed []Probe
	for _, probe := range h.probes {
		err := h.pass(ctx, probe)
		switch {
		case err == nil:
			passed = append(passed, probe)
		case ctx.Err() == nil && slices.Contains(h.trial.Excused, probe.Name):
			h.warnings = append(h.warnings, "as before the change, "+err.Error())
		default:
			return err
		}
	}
	h.probes = passed
	return nil
}

func (h *hearing) pass(ctx context.Context, probe Probe) error {
	disturbed := slices.Contains(h.trial.Disturbed, probe.Name)
	// Nothing was done that could have mended it, so there is nothing to wait for.
	hopeless := slices.Contains(h.trial.Excused, probe.Name) && len(h.trial.Disturbed) == 0
	if slices.Contains(h.trial.Excused, probe.Name) && !disturbed {
		probe.Timeout = min(probe.Timeout, 2*tryTimeout)
	}
	waited := false
	err := retry.For(ctx, probe.Timeout, h.Interval, func(ctx context.Context) error {
		run, err := probe.Try(ctx, h.fairSince)
		if err != nil {
			if waited = true; hopeless {
				return retry.Final(err)
			}
			if retry.IsFinal(err) && (h.trial.Patient || !disturbed) {
				return errors.New(err.Error())
			}
			return err
		}
		earlier, seen := h.runs[probe.Name]
		if seen && disturbed && earlier != run && earlier != "" && run != "" && !h.trial.Patient {
			return retry.Final(fmt.Errorf("%s restarted while it should have settled", probe.Name))
		}
		if h.runs[probe.Name] = run; disturbed && !seen {
			h.lastStart = time.Now()
		}
		return nil
	})
	if waited && err == nil && !revision.IsUnit(probe.Name) {
		h.fairSince = time.Now()
	}
	return err
}
