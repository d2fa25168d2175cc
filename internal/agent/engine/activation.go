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

// activation brings a Revision whose files are in place into force. A change,
// a revert and a boot all go through it, so all three keep the same order.
type activation struct {
	*Engine
	sequence int64
	revision *revision.Revision
	trial    Trial
	// verbs says what to do to each unit. A component is always restarted.
	verbs map[string]Verb
	hooks []revision.Hook
	// checkpoints are removed if kubelet restarts.
	checkpoints      []string
	beforeDisturbing func(names ...string) error
	writeManifests   func() error

	// down lists the user's units that did not start at the first try.
	down    []string
	verdict Verdict
}

func (a *activation) say(message string) { a.Progress(a.sequence, message) }

func (a *activation) activate(ctx context.Context) error {
	for _, step := range []func(context.Context) error{a.startFoundation, a.prepare, a.startKubernetes, a.startUserUnits, a.afterJoin} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func isMount(name string) bool { return systemd.Type(name) == "mount" }

// take removes the chosen names from the work to do, and notes them as disturbed.
func (a *activation) take(choose func(string) bool) (map[string]Verb, error) {
	taken := maps.Clone(a.verbs)
	maps.DeleteFunc(taken, func(name string, _ Verb) bool { return !choose(name) })
	maps.DeleteFunc(a.verbs, func(name string, _ Verb) bool { return choose(name) })
	if len(taken) == 0 {
		return nil, nil
	}
	names := slices.Sorted(maps.Keys(taken))
	a.trial.Disturbed = append(a.trial.Disturbed, names...)
	a.say("starting " + strings.Join(names, ", "))
	return taken, a.beforeDisturbing(names...)
}

func (a *activation) runUnits(ctx context.Context, choose func(string) bool) (failed []string, err error) {
	units, err := a.take(choose)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(units)) {
		if runErr := a.Services.Run(ctx, units[name], name); runErr != nil {
			failed, err = append(failed, name), errors.Join(err, runErr)
		}
	}
	return failed, err
}

func (a *activation) startFoundation(ctx context.Context) error {
	if _, err := a.runUnits(ctx, isMount); err != nil {
		return err
	}
	_, err := a.runUnits(ctx, func(name string) bool { return name == systemd.ContainerdUnit })
	return err
}

func (a *activation) prepare(ctx context.Context) error {
	a.say("getting images")
	if err := a.Host.Prepare(ctx, a.revision); err != nil {
		return err
	}
	// A hook may mount etcd's disk, or open its ports.
	if err := a.runHooks(ctx, revision.BeforeJoin); err != nil || !a.trial.First {
		return err
	}
	return a.Host.SeedEtcd(ctx, a.revision)
}

func (a *activation) startKubernetes(ctx context.Context) error {
	components, err := a.take(isComponent)
	if err != nil {
		return err
	}
	// A kubelet that is about to go must not start the new pods, nor write its checkpoints again.
	if ((components != nil && !a.trial.First) || len(a.checkpoints) > 0) && a.verbs[systemd.KubeletUnit] == Restart {
		if err := a.stopKubelet(ctx); err != nil {
			return err
		}
	}
	if err := a.writeManifests(); err != nil {
		return err
	}
	if err := a.put(paths.KubeletGate, a.Disk.Own(nil, 0o644)); err != nil {
		return err
	}
	// kubelet would give an old pod 30 seconds, and miss a change to its files alone.
	for _, component := range slices.Backward(a.revision.Components) {
		if components[component.Name] == "" {
			continue
		}
		if err := a.Host.StopComponent(ctx, component.Name, a.trial.Since); err != nil {
			return err
		}
	}
	if _, err := a.runUnits(ctx, func(name string) bool { return name == systemd.KubeletUnit }); err != nil || !a.trial.First {
		return err
	}
	a.say("joining")
	return a.Host.Join(ctx, a.revision)
}

func (a *activation) stopKubelet(ctx context.Context) error {
	if err := a.beforeDisturbing(systemd.KubeletUnit); err != nil {
		return err
	}
	if err := a.Services.Run(ctx, Stop, systemd.KubeletUnit); err != nil {
		return err
	}
	for _, checkpoint := range a.checkpoints {
		if err := a.put(checkpoint, Entry{}); err != nil {
			return err
		}
	}
	return nil
}

// startUserUnits lets a unit fail, as an afterJoin hook may bring what it needs.
func (a *activation) startUserUnits(ctx context.Context) (err error) {
	if a.down, err = a.runUnits(ctx, revision.IsUnit); a.down != nil {
		return nil
	}
	return err
}

func (a *activation) afterJoin(ctx context.Context) error {
	if !slices.ContainsFunc(a.hooks, func(hook revision.Hook) bool { return hook.Stage == revision.AfterJoin }) {
		return nil
	}
	a.say("waiting for the node to be Ready")
	if _, err := a.Judge.Await(ctx, a.revision, a.trial); err != nil {
		return err
	}
	if err := a.runHooks(ctx, revision.AfterJoin); err != nil {
		return err
	}
	states := a.revision.UnitStates()
	for _, name := range a.trial.Disturbed {
		if states[name] != revision.On && !slices.Contains(a.down, name) {
			continue
		}
		if status, err := a.Services.Status(ctx, name); err == nil && !status.Well {
			_ = a.Services.Run(ctx, Restart, name) // The final trial judges it.
		}
	}
	return nil
}

func (a *activation) prove(ctx context.Context) error {
	a.say("checking health")
	a.trial.Final = true
	verdict, err := a.Judge.Await(ctx, a.revision, a.trial)
	verdict.Warnings = append(a.verdict.Warnings, verdict.Warnings...)
	a.verdict = verdict
	return err
}
