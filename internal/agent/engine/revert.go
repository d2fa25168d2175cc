package engine

import (
	"context"
	"errors"
	"maps"
	"slices"

	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
)

// revert undoes a change from its journal. It can be repeated from any point.
func (e *Engine) revert(ctx context.Context, ledger *Ledger, j *journal) error {
	e.Progress(j.Sequence, "reverting")
	// On a full disk the cause may be lost, but the revert must go on, unless
	// the journal would then pass the old files off as a change to be proved.
	if err := e.save(journalPath, j); err != nil && j.AwaitsBootAfter != "" {
		return err
	}
	var troubles []error
	for _, name := range slices.Sorted(maps.Keys(j.Before.Units)) {
		troubles = append(troubles, e.lower(ctx, name, j.Before.Units[name]))
	}
	if err := e.restoreFiles(j.Before); err != nil {
		return err
	}
	troubles = append(troubles, e.restoreMissing(ledger))
	for _, key := range slices.Sorted(maps.Keys(j.Before.Sysctls)) {
		troubles = append(troubles, e.Host.SetSysctl(key, j.Before.Sysctls[key]))
	}
	a, err := e.planReturn(ctx, ledger, j)
	troubles = append(troubles, err)
	if boot := e.Host.BootID(); j.BeganIn != "" && j.BeganIn != boot && (j.RestoredIn == "" || j.RestoredIn == boot) {
		// This boot may have read the new files, so only another can undo them.
		j.RestoredIn = boot
		if err := e.save(journalPath, j); err != nil {
			return err
		}
		return e.reboot(ctx, j)
	}
	err = a.activate(ctx)
	troubles = append(troubles, e.restoreNetwork(ctx, ledger, j))
	if err == nil {
		err = a.prove(ctx)
	}
	for _, dir := range slices.Backward(j.VolumeDirs) {
		_ = e.Disk.RemoveDir(dir) // What a pod has written there stays.
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	report := protocol.Report{Sequence: j.Sequence, Phase: protocol.Reverted, Message: j.Cause, Excused: a.verdict.Excused}
	if err := errors.Join(append(troubles, err)...); err != nil {
		report.Phase = protocol.Failed
		report.Message += "\nthe old files are back, but the node is not healthy: " + revision.NewMask(ledger.Current, j.Next).Replace(err.Error())
	}
	return e.close(ledger, report)
}

// restoreNetwork undoes what a unit or a hook has left in the kernel. Others write
// rules and routes too, so it does that only if the node is still broken.
func (e *Engine) restoreNetwork(ctx context.Context, ledger *Ledger, j *journal) (err error) {
	if j.Network == nil || j.NetworkIn != e.Host.BootID() {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(ledger.Current.Sysctls)) {
		if live, _ := e.Host.Sysctl(key); live != ledger.Current.Sysctls[key] && j.Before.Sysctls[key] == "" {
			err = errors.Join(err, e.Host.SetSysctl(key, ledger.Current.Sysctls[key]))
		}
	}
	return errors.Join(err, e.Host.RestoreNetwork(ctx, j.Network, func() bool {
		failing := e.Judge.Survey(ctx, ledger.Current, j.Skip, true).Failing()
		return slices.ContainsFunc(failing, func(name string) bool { return !slices.Contains(j.Excused, name) })
	}))
}

func (e *Engine) planReturn(ctx context.Context, ledger *Ledger, j *journal) (*activation, error) {
	a := e.bootActivation(j.Sequence, ledger.Current, Trial{Excused: j.Excused, Skip: j.Skip, Patient: true})
	a.checkpoints = j.Checkpoints
	var enable []string
	for _, name := range slices.Sorted(maps.Keys(j.Before.Units)) {
		before := j.Before.Units[name]
		if before.Enabled {
			enable = append(enable, name)
		}
		now, _ := e.Services.Status(ctx, name) // In doubt it is started, which does no harm.
		if before.Active && slices.Contains(j.Disturbed, name) {
			a.verbs[name] = Restart
		} else if before.Active && !now.Active {
			a.verbs[name] = Start
		}
	}
	for _, name := range j.Disturbed {
		if _, existed := ledger.Current.Component(name); existed {
			a.verbs[name] = Restart
		}
	}
	return a, e.enable(ctx, enable)
}

// RestoreFiles puts back the files of an interrupted change. It runs before
// the agent, from a binary that is known to work.
func (e *Engine) RestoreFiles() error {
	ledger, j, err := e.openJournal()
	if err != nil || j == nil || !ledger.Joined || (j.AwaitsBootAfter != "" && j.Cause == "") {
		return err
	}
	return e.restoreFiles(j.Before)
}

// Withdraw takes all that Slipway put on the node away again, and brings back
// what it had overwritten.
func (e *Engine) Withdraw(ctx context.Context) error {
	ledger, j, err := e.openJournal()
	if err != nil {
		return err
	}
	if j != nil {
		ledger.adopt(j, false)
	}
	change := revision.Diff(ledger.Current, &revision.Revision{}, revision.Facts{Stale: ledger.Stale})
	if err := errors.Join(e.stopRemovedUnits(ctx, ledger, change), e.writeFiles(ledger, change.Files)); err != nil {
		return err
	}
	a := e.activation(0, &revision.Revision{}, Trial{})
	err = errors.Join(e.planUnits(ctx, ledger, a, change), e.setSysctls(ledger, change.Sysctls))
	_, runErr := a.runUnits(ctx, revision.IsUnit)
	ledger.Current = a.revision
	e.tidy(ledger)
	return errors.Join(err, runErr)
}
