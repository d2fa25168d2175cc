package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
	"slipway/internal/node/systemd"
)

// Boot does what each boot needs, from the node's own disk, and lets kubelet
// start. It writes no file that is there, and can be tried again.
func (e *Engine) Boot(ctx context.Context) (warnings []string, err error) {
	ledger, err := e.Ledger()
	if err != nil || !ledger.Joined {
		return nil, err
	}
	a := e.bootActivation(0, ledger.Current, Trial{Patient: true})
	if err = e.restoreMissing(ledger); err == nil {
		err = a.activate(ctx)
	}
	if err != nil {
		return nil, errors.New(ledger.mask(err.Error()))
	}
	for _, warning := range a.verdict.Warnings {
		warnings = append(warnings, ledger.mask(warning))
	}
	return warnings, nil
}

// restoreMissing is for files on a tmpfs, which the reboot took.
func (e *Engine) restoreMissing(ledger *Ledger) error {
	if gate, err := e.Disk.Read(paths.KubeletGate); err != nil || gate.Exists {
		return err
	}
	var missing []revision.FileChange
	edits := e.edits(ledger.Current)
	for _, path := range slices.Sorted(maps.Keys(edits)) {
		// cloud-init and container engines write shared files afresh at each boot.
		if file, _ := ledger.Current.File(path); file.Section || edits[path].Missing {
			missing = append(missing, revision.FileChange{Path: path, New: &file})
		}
	}
	return e.writeFiles(ledger, missing)
}

// bootActivation holds what this boot has yet to do for a Revision.
func (e *Engine) bootActivation(sequence int64, r *revision.Revision, trial Trial) *activation {
	a := e.activation(sequence, r, trial)
	a.hooks = e.dueThisBoot(r)
	if gate, _ := e.Disk.Read(paths.KubeletGate); gate.Exists {
		return a
	}
	for _, unit := range r.Units {
		if unit.State == revision.On && (isMount(unit.Name) || unit.Name == systemd.ContainerdUnit) {
			a.verbs[unit.Name] = Start
		}
	}
	return a
}

// proveBoot judges a change that needed a reboot.
func (e *Engine) proveBoot(ctx context.Context, j *journal) error {
	trial := j.trial()
	trial.Patient = true
	a := e.bootActivation(j.Sequence, j.Next, trial)
	err := e.restoreMissing(&Ledger{Current: j.Next})
	if err == nil {
		err = a.activate(ctx)
	}
	if err == nil {
		err = a.prove(ctx)
	}
	a.verdict.Warnings = slices.Compact(slices.Sorted(slices.Values(slices.Concat(j.Warnings, a.verdict.Warnings))))
	j.Verdict = a.verdict
	if err != nil {
		return errors.New("after the reboot, " + strings.TrimSpace(err.Error()))
	}
	return nil
}
