// Package health decides, on the node, whether a change has left it well.
package health

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"slipway/internal/agent/engine"
	"slipway/internal/kube/smoke"
	"slipway/internal/node/revision"
	"slipway/internal/node/systemd"
	"slipway/internal/sys/retry"
)

// Probe is one thing that holds on a healthy node.
type Probe struct {
	// Name is that of the unit, component or check.
	Name string
	// Needs names an earlier probe without which this one cannot be tried.
	Needs string
	// After names an earlier probe that must have ended first, whatever its outcome.
	After   string
	Timeout time.Duration
	// QuickTimeout is set for a check of workloads. It is how long that may take where nothing was disturbed.
	QuickTimeout time.Duration
	// Try returns what tells this run of the subject from the next, if anything
	// does. An error marked by retry.Final will not go away by waiting.
	Try func(ctx context.Context, fairSince time.Time) (run string, err error)
	// Close, if set, removes what Try has made.
	Close func(context.Context)
}

// Judge implements engine.Judge.
type Judge struct {
	// Probes lists what must hold, each after those that it depends on.
	Probes func(*revision.Revision, engine.Trial) []Probe
	// Census lists the node's pods. An error may come with them.
	Census func(context.Context, *revision.Revision) ([]engine.Pod, error)
	// Settle is how long what was started must stay up.
	Settle   time.Duration
	Interval time.Duration
}

// Settle is that of a real node's Judge.
const Settle = 3 * time.Second

const (
	tryTimeout = 5 * time.Second
	// soakInterval is the pause between the rounds of a soak, and the time after which a wait says what it sees.
	soakInterval = 3 * time.Second
)

// probes leaves out those that the user skips, and those that need them.
func (j Judge) probes(r *revision.Revision, trial engine.Trial) []Probe {
	return slices.DeleteFunc(j.Probes(r, trial), func(probe Probe) bool {
		return probe.QuickTimeout != 0 && (slices.Contains(trial.Skip, probe.Name) || slices.Contains(trial.Skip, probe.Needs))
	})
}

func closeAll(ctx context.Context, probes []Probe) {
	for _, probe := range probes {
		if probe.Close != nil {
			probe.Close(ctx)
		}
	}
}

// Await implements engine.Judge.
func (j Judge) Await(ctx context.Context, r *revision.Revision, trial engine.Trial) (engine.Verdict, error) {
	t := trialRun{Judge: j, trial: trial, probes: j.probes(r, trial), fairSince: trial.Since, runs: map[string]string{}}
	defer closeAll(ctx, t.probes)
	began := time.Now()
	err := t.passAll(ctx)
	if err != nil || !trial.Final || trial.Late || (t.lastStart.IsZero() && trial.Soak == 0) {
		return t.verdict, err
	}
	end := began.Add(trial.Soak)
	if !t.lastStart.IsZero() {
		end = t.lastStart.Add(j.Settle + trial.Soak)
	}
	if trial.Soak > 0 {
		t.say(fmt.Sprintf("watching it for %s", trial.Soak))
	}
	for isLast := false; !isLast && err == nil; {
		pause := time.Until(end)
		isLast = pause <= soakInterval
		if !retry.Sleep(ctx, min(pause, soakInterval)) {
			return t.verdict, ctx.Err()
		}
		err = t.passAll(ctx)
	}
	return t.verdict, err
}

// trialRun is one trial under way.
type trialRun struct {
	Judge
	trial  engine.Trial
	probes []Probe
	// fairSince is when the last thing that others depend on came up. A crash
	// before then may not be the crasher's fault.
	fairSince time.Time
	// lastStart is when the last thing that was started was first seen well.
	lastStart time.Time
	runs      map[string]string
	verdict   engine.Verdict
}

func (t *trialRun) say(message string) {
	if t.trial.Waiting != nil {
		t.trial.Waiting(message)
	}
}

// passAll drops the probes that are excused or cannot be tried, so that each gives one warning.
func (t *trialRun) passAll(ctx context.Context) error {
	var passed []Probe
	for _, probe := range t.probes {
		if slices.Contains(t.verdict.Excused, probe.Needs) || slices.Contains(t.verdict.Untried, probe.Needs) {
			continue
		}
		err := t.pass(ctx, probe, passed)
		switch {
		case err == nil:
			passed = append(passed, probe)
		case smoke.IsUntried(err):
			t.verdict.Untried = append(t.verdict.Untried, probe.Name)
			t.verdict.Warnings = append(t.verdict.Warnings, fmt.Sprintf("check %s was not tried: %v", probe.Name, err))
		case ctx.Err() == nil && slices.Contains(t.trial.Excused, probe.Name):
			t.verdict.Excused = append(t.verdict.Excused, probe.Name)
			t.verdict.Warnings = append(t.verdict.Warnings, "as before the change, "+err.Error())
		default:
			return err
		}
	}
	t.probes = passed
	return nil
}

func (t *trialRun) pass(ctx context.Context, probe Probe, earlier []Probe) error {
	disturbed, excused := slices.Contains(t.trial.Disturbed, probe.Name), slices.Contains(t.trial.Excused, probe.Name)
	// Nothing was done that could have mended it, so there is nothing to wait for.
	hopeless := excused && (t.trial.Late || (len(t.trial.Disturbed) == 0 && probe.QuickTimeout == 0))
	if excused && probe.QuickTimeout != 0 {
		probe.Timeout = probe.QuickTimeout
	} else if excused && !disturbed {
		probe.Timeout = min(probe.Timeout, 2*tryTimeout)
	}
	waited, saidAt, said := false, time.Now(), ""
	var firstCrash time.Time
	err := retry.For(ctx, probe.Timeout, t.Interval, func(ctx context.Context) error {
		run, err := probe.Try(ctx, t.fairSince)
		if err == nil {
			return t.noteRun(probe.Name, run, disturbed)
		}
		waited = true
		if time.Since(saidAt) > soakInterval && ctx.Err() == nil {
			saidAt = time.Now()
			if err.Error() != said {
				said = err.Error()
				t.say("waiting, as " + said)
			}
			if crash := t.crashAmong(ctx, earlier); crash != nil && !excused {
				return crash
			}
		}
		crashed := retry.IsFinal(err) && revision.IsUnit(probe.Name)
		if crashed && firstCrash.IsZero() {
			firstCrash = time.Now()
		}
		switch {
		case hopeless || smoke.IsUntried(err) || (crashed && time.Since(firstCrash) > unitTimeout):
			return retry.Final(err)
		case retry.IsFinal(err) && (t.trial.Patient || (!disturbed && probe.QuickTimeout == 0)):
			return errors.New(err.Error())
		default:
			return err
		}
	})
	if waited && err == nil && !revision.IsUnit(probe.Name) && probe.QuickTimeout == 0 {
		t.fairSince = time.Now()
	}
	return err
}

// crashAmong finds a unit that came up and has crashed since, which is the likely cause of a wait.
func (t *trialRun) crashAmong(ctx context.Context, probes []Probe) error {
	for _, probe := range probes {
		isNewUnit := revision.IsUnit(probe.Name) && slices.Contains(t.trial.Disturbed, probe.Name)
		if t.trial.Patient || !isNewUnit || slices.Contains(t.trial.Excused, probe.Name) {
			continue
		}
		if _, err := probe.Try(ctx, t.fairSince); retry.IsFinal(err) {
			return err
		}
	}
	return nil
}

func (t *trialRun) noteRun(name, run string, disturbed bool) error {
	earlier, seen := t.runs[name]
	if seen && disturbed && earlier != run && earlier != "" && run != "" && !t.trial.Patient {
		return retry.Final(fmt.Errorf("%s restarted while it should have settled", name))
	}
	t.runs[name] = run
	// A first boot has nothing to go back to, and the checks of workloads that follow it try all of Kubernetes' own parts.
	isOwn := !revision.IsUnit(name) || name == systemd.KubeletUnit || name == systemd.ContainerdUnit
	if disturbed && !seen && (!t.trial.First || !isOwn) {
		t.lastStart = time.Now()
	}
	return nil
}
