package health

import (
	"context"
	"fmt"
	"slices"
	"time"

	"slipway/internal/agent/engine"
	"slipway/internal/agent/host"
	"slipway/internal/node/revision"
	"slipway/internal/node/systemd"
	"slipway/internal/sys/process"
	"slipway/internal/sys/retry"
)

// Node makes the probes of a real node.
type Node struct {
	Machine *host.Machine
	Systemd *host.Systemd
}

const (
	unitTimeout      = 45 * time.Second
	componentTimeout = 90 * time.Second
	// A first boot waits for the control plane, and maybe for a network add-on.
	firstBootTimeout = 5 * time.Minute
)

// Probes is for Judge.
func (n Node) Probes(r *revision.Revision, trial engine.Trial) []Probe {
	probes := []Probe{n.containerd(trial), n.kubelet()}
	for _, component := range r.Components {
		probes = append(probes, n.component(r, component, trial))
	}
	probes = append(probes, n.registration(trial))
	if trial.First || trial.Patient {
		for i := range probes {
			probes[i].Timeout = firstBootTimeout
		}
	}
	if !trial.Final {
		return probes
	}
	states := r.UnitStates()
	names := slices.Clone(trial.Disturbed)
	for _, unit := range r.Units {
		if unit.State == revision.On {
			names = append(names, unit.Name)
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if revision.IsUnit(name) && name != systemd.KubeletUnit && name != systemd.ContainerdUnit {
			probes = append(probes, Probe{Name: name, Timeout: unitTimeout, Try: func(ctx context.Context, _ time.Time) (string, error) {
				return n.unit(ctx, name, states[name] == revision.On)
			}})
		}
	}
	for _, check := range r.Checks {
		probes = append(probes, healthCheck(r, check))
	}
	if trial.Late {
		probes = append(n.crashProbes(trial), probes...)
	}
	if trial.First {
		return probes
	}
	return append(probes, n.workloadProbes(r, trial)...)
}

// crashProbes find the units that failed after their trial, even if systemd has started them again.
func (n Node) crashProbes(trial engine.Trial) (probes []Probe) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(trial.Disturbed))) {
		if !revision.IsUnit(name) {
			continue
		}
		probes = append(probes, Probe{Name: name, Timeout: tryTimeout, Try: func(ctx context.Context, _ time.Time) (string, error) {
			if n.Systemd.FailedSince(ctx, name, trial.Since) {
				return "", retry.Final(fmt.Errorf("%s failed%s", name, n.Systemd.LogTail(ctx, name)))
			}
			return "", nil
		}})
	}
	return probes
}

func (n Node) unit(ctx context.Context, name string, mustRun bool) (string, error) {
	unit, err := n.Systemd.Inspect(ctx, name)
	switch {
	case err != nil:
		return "", err
	case unit.Crashed:
		return "", retry.Final(fmt.Errorf("%s failed%s", name, n.Systemd.LogTail(ctx, name)))
	case unit.Missing && mustRun:
		return "", retry.Final(fmt.Errorf("systemd cannot load %s%s", name, n.Systemd.LogTail(ctx, name)))
	case !unit.Well && mustRun:
		return "", fmt.Errorf("%s is not running%s", name, n.Systemd.LogTail(ctx, name))
	case !unit.Active:
		return "", nil
	default:
		return unit.Invocation, nil
	}
}

func (n Node) containerd(trial engine.Trial) Probe {
	proven := trial.First || trial.Late || !slices.Contains(trial.Disturbed, systemd.ContainerdUnit)
	failures := 0
	return Probe{Name: systemd.ContainerdUnit, Timeout: unitTimeout, Try: func(ctx context.Context, _ time.Time) (string, error) {
		run, err := n.unit(ctx, systemd.ContainerdUnit, true)
		if err != nil {
			return "", err
		}
		if err := n.Machine.Runtime.Ready(ctx); err != nil {
			return "", fmt.Errorf("containerd does not serve CRI: %w", err)
		}
		if proven {
			return run, nil
		}
		if err := n.Machine.Runtime.TrySandbox(ctx); err != nil {
			// kubelet may have cleared the unknown pod away, but not three times.
			failures++
			if failures >= 3 {
				err = retry.Final(err)
			}
			return "", wrap("containerd cannot start a pod", err)
		}
		proven = true
		return run, nil
	}}
}

func wrap(context string, err error) error {
	wrapped := fmt.Errorf("%s: %s", context, err.Error())
	if retry.IsFinal(err) {
		return retry.Final(wrapped)
	}
	return wrapped
}

func (n Node) kubelet() Probe {
	return Probe{Name: systemd.KubeletUnit, Timeout: unitTimeout, Try: func(ctx context.Context, _ time.Time) (string, error) {
		run, err := n.unit(ctx, systemd.KubeletUnit, true)
		if err != nil {
			return "", err
		}
		if err := get(ctx, "http://127.0.0.1:10248/healthz", anonymous); err != nil {
			return "", wrap("kubelet is not healthy", err)
		}
		return run, nil
	}}
}

func healthCheck(r *revision.Revision, check revision.Check) Probe {
	var lastTry time.Time
	return Probe{Name: "health check " + check.Name, Timeout: check.Timeout, Try: func(ctx context.Context, _ time.Time) (string, error) {
		retry.Sleep(ctx, time.Second/2-time.Since(lastTry))
		lastTry = time.Now()
		if output, err := host.RunScript(ctx, r, check.Path); err != nil {
			return "", fmt.Errorf("health check %s failed (%w)%s", check.Name, err, process.Quote(output, 5))
		}
		return "", nil
	}}
}
