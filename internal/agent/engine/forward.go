package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
)

// begin works out the change and notes how all that it touches is now.
func (e *Engine) begin(ctx context.Context, ledger *Ledger, order protocol.Order, wanted *revision.Revision) (*journal, revision.Change, error) {
	e.Progress(order.Sequence, "preparing")
	facts, err := e.Facts(ctx, ledger)
	if err != nil {
		return nil, revision.Change{}, err
	}
	next := wanted.Inherit(ledger.Current)
	if err := order.Permits(ledger.Current, next, facts); err != nil {
		return nil, revision.Change{}, err
	}
	if err := e.Host.Complete(ctx, next); err != nil {
		return nil, revision.Change{}, errors.New(revision.NewMask(ledger.Current, next).Replace(err.Error()))
	}
	change := revision.Diff(ledger.Current, next, facts)
	j := &journal{Format: Format, Sequence: order.Sequence, Undoes: order.Undoes, Next: next, Before: newSnapshot(),
		Readers: slices.Concat(change.Restart, change.Release)}
	if change.Reboot {
		j.BeganIn = e.Host.BootID()
	}
	j.Checkpoints, j.VolumeDirs = change.Checkpoints, e.missingVolumeDirs(change)
	if err := e.note(ctx, &j.Before, next, change); err != nil || !ledger.Joined {
		return j, change, err
	}
	return j, change, e.takeBaseline(ctx, ledger, j, order, change)
}

// declinedError says why a node could not prove a change.
type declinedError string

func (d declinedError) Error() string { return string(d) }

// takeBaseline notes what works before the change, as that is what must work after it.
func (e *Engine) takeBaseline(ctx context.Context, ledger *Ledger, j *journal, order protocol.Order, change revision.Change) error {
	e.Progress(order.Sequence, "checking what works before the change")
	survey := e.Judge.Survey(ctx, ledger.Current, order.Skip, true)
	if i := slices.IndexFunc(survey.Results, func(r protocol.Result) bool { return r.Outcome != protocol.Passed }); i >= 0 && order.MayDecline {
		return declinedError(survey.Results[i].Message)
	}
	j.Excused, j.Pods, j.Skip, j.Soak = survey.Failing(), survey.Pods, order.Skip, order.Soak
	if change.Eviction && !slices.Contains(order.Skip, protocol.CheckPressure) {
		j.Soak = max(j.Soak, evictionDelay)
	}
	if len(change.Hooks) > 0 || slices.ContainsFunc(slices.Concat(change.Start, change.Stop, change.Release, change.Restart), revision.IsUnit) {
		j.Network, j.NetworkIn = e.Host.SaveNetwork(ctx), e.Host.BootID()
	}
	// No revert would bring back the pods that kubelet turns out.
	staying := slices.DeleteFunc(slices.Clone(j.Pods), func(pod Pod) bool { return pod.Leaving })
	if change.MaxPods > 0 && len(staying) > change.MaxPods {
		return fmt.Errorf("maxPods is %d, but the node has %d pods, and kubelet would stop the rest as OutOfpods; "+
			"raise maxPods, or move pods away first", change.MaxPods, len(staying))
	}
	return nil
}

func (e *Engine) note(ctx context.Context, before *snapshot, next *revision.Revision, change revision.Change) (err error) {
	for _, file := range change.Files {
		if before.Files[file.Path], err = e.Disk.Read(file.Path); err != nil {
			return err
		}
		before.Dirs = append(before.Dirs, e.Disk.MissingDirs(file.Path)...)
	}
	before.Dirs = slices.Compact(slices.Sorted(slices.Values(before.Dirs)))
	names := slices.Concat(change.Start, change.Stop, change.Release, change.Restart)
	for _, unit := range next.Units {
		if unit.State == revision.Triggered {
			names = append(names, unit.Name) // A new timer may start it.
		}
	}
	for _, name := range slices.DeleteFunc(names, isComponent) {
		if before.Units[name], err = e.Services.Status(ctx, name); err != nil {
			return err
		}
	}
	for _, setting := range change.Sysctls {
		if before.Sysctls[setting.Key], err = e.Host.Sysctl(setting.Key); err != nil && setting.New != "" {
			return fmt.Errorf("the node's kernel has no setting %s", setting.Key)
		}
	}
	return nil
}

func isComponent(name string) bool { return !revision.IsUnit(name) }

func isManifest(path string) bool { return paths.Within(path, paths.ManifestDir) }

func (e *Engine) forward(ctx context.Context, ledger *Ledger, j *journal, change revision.Change) error {
	trial := j.trial()
	trial.First = !ledger.Joined
	if change.Reboot {
		trial.Soak = 0 // It follows the boot.
	}
	a := e.activation(j.Sequence, j.Next, trial)
	defer func() { j.Verdict = a.verdict }()
	a.hooks, a.checkpoints = change.Hooks, j.Checkpoints
	a.beforeDisturbing = func(names ...string) error {
		noted := *j
		noted.Disturbed = slices.Concat(j.Disturbed, names)
		if err := e.save(journalPath, noted); err != nil {
			return fmt.Errorf("cannot write the journal: %w", err)
		}
		j.Disturbed = noted.Disturbed
		return nil
	}
	// kubelet acts on a manifest at once, so these wait for images and hooks.
	var files, manifests []revision.FileChange
	var replaced []string
	for _, file := range change.Files {
		if !isManifest(file.Path) {
			files = append(files, file)
			continue
		}
		manifests = append(manifests, file)
		if file.Old != nil && file.New != nil && file.New.Generated && ledger.Joined {
			replaced = slices.Insert(replaced, 0, file.New.Restart[0]) // So the API server stops before etcd.
		}
	}
	a.writeManifests = func() error {
		return e.Host.ReplacePods(ctx, replaced, a.trial.Since, func() error { return e.writeFiles(ledger, manifests) })
	}

	if err := e.stopRemovedUnits(ctx, ledger, change); err != nil {
		return err
	}
	a.say("writing files")
	if err := e.writeFiles(ledger, files); err != nil {
		return err
	}
	if len(change.Packages) > 0 {
		a.say("installing packages")
		if err := e.Host.Install(ctx, j.Next, change.Packages); err != nil {
			return err
		}
	}
	if err := e.planUnits(ctx, ledger, a, change); err != nil {
		return err
	}
	if err := e.setSysctls(ledger, change.Sysctls); err != nil {
		return err
	}
	if err := a.activate(ctx); err != nil {
		return err
	}
	return a.prove(ctx)
}

// stopRemovedUnits comes first, while the units' files still say how to stop them.
func (e *Engine) stopRemovedUnits(ctx context.Context, ledger *Ledger, change revision.Change) error {
	for _, name := range slices.Concat(change.Stop, change.Release) {
		goal := UnitStatus{}
		if slices.Contains(change.Release, name) {
			goal = ledger.Originals.Units[name]
		}
		if err := e.lower(ctx, name, goal); err != nil {
			return err
		}
	}
	return nil
}

// lower disables and stops a unit, as far as goal has it so.
func (e *Engine) lower(ctx context.Context, name string, goal UnitStatus) error {
	if !goal.Enabled {
		if err := e.Services.SetEnabled(ctx, name, false); err != nil {
			return err
		}
	}
	if goal.Active {
		return nil
	}
	return e.Services.Run(ctx, Stop, name)
}

// planUnits has systemd read the new files, and decides what to start.
func (e *Engine) planUnits(ctx context.Context, ledger *Ledger, a *activation, change revision.Change) error {
	states := a.revision.UnitStates()
	var enable []string
	for _, name := range change.Start {
		a.verbs[name], enable = Start, append(enable, name)
	}
	for _, name := range change.Restart {
		a.verbs[name] = TryRestart
		if states[name] == revision.On {
			a.verbs[name], enable = Restart, append(enable, name) // Its [Install] may have changed.
		}
	}
	for _, name := range change.Release {
		if ledger.Originals.Units[name].Active {
			a.verbs[name] = Restart
		}
		if ledger.Originals.Units[name].Enabled {
			enable = append(enable, name)
		}
	}
	touchesSystemd := slices.ContainsFunc(change.Files, func(f revision.FileChange) bool {
		return paths.Within(f.Path, "/etc/systemd") || paths.Within(f.Path, paths.SystemUnitDir)
	})
	if !touchesSystemd && len(enable) == 0 {
		return nil
	}
	return e.enable(ctx, slices.Compact(slices.Sorted(slices.Values(enable))))
}

func (e *Engine) enable(ctx context.Context, units []string) error {
	for _, name := range units {
		if err := e.Services.SetEnabled(ctx, name, true); err != nil {
			return err
		}
	}
	return e.Services.Reload(ctx)
}

func (e *Engine) setSysctls(ledger *Ledger, changes []revision.SysctlChange) error {
	for _, setting := range changes {
		value := setting.New
		if value == "" {
			value = ledger.Originals.Sysctls[setting.Key]
		}
		if err := e.Host.SetSysctl(setting.Key, value); err != nil && setting.New != "" {
			return fmt.Errorf("the kernel refuses %s = %s: %w", setting.Key, value, err)
		}
	}
	return nil
}

func (e *Engine) activation(sequence int64, r *revision.Revision, trial Trial) *activation {
	trial.Since = time.Now()
	trial.Waiting = func(message string) {
		// A probe may quote a log. Reports are masked only as they are concluded.
		ledger, _ := e.Ledger()
		line := strings.Join(strings.Fields(revision.NewMask(ledger.Current, r).Replace(message)), " ")
		e.Progress(sequence, fmt.Sprintf("%.240s", line))
	}
	return &activation{Engine: e, sequence: sequence, revision: r, trial: trial, verbs: map[string]Verb{},
		beforeDisturbing: func(...string) error { return nil }, writeManifests: func() error { return nil }}
}
