package apply

import (
	"context"
	"slices"

	"slipway/internal/cluster/addon"
	"slipway/internal/cluster/live"
	"slipway/internal/cluster/plan"
	"slipway/internal/config/builtin"
	"slipway/internal/config/resolve"
	"slipway/internal/node/protocol"
	"slipway/internal/state"
)

func (r *run) applyObjects(ctx context.Context, work plan.ApplyObjects) error {
	if _, err := r.AwaitAPI(ctx, 2*apiTimeout); err != nil {
		return err
	}
	defer r.Done(work.Subject, "")
	update := r.newUpdate(work.Subject)
	update.Own, update.MayLose, update.New = r.setInventory, work.MayLose, work.Installs
	var applied []resolve.Manifest
	for stage, round := range work.Rounds {
		add := func(action addon.Action, manifests []resolve.Manifest) {
			for _, m := range manifests {
				update.Changes = append(update.Changes, r.changeOf(m, action, stage, work.Waits))
			}
		}
		add(addon.Hook, round.Hooks)
		add(addon.Apply, round.Apply)
		add(addon.Prune, round.Prune)
		add(addon.Shrink, round.Shrink)
		applied = append(applied, round.Apply...)
	}
	if !slices.ContainsFunc(update.Changes, func(change addon.Change) bool { return change.Addon != builtin.SignIn }) {
		return update.Run(ctx)
	}
	// A webhook that stays as it is may lose its backend.
	for _, m := range r.Target.Addons {
		isApplied := slices.ContainsFunc(applied, func(other resolve.Manifest) bool { return entryOf(m).Matches(entryOf(other)) })
		if addon.IsGate(m.Object) && !isApplied {
			update.Changes = append(update.Changes, r.changeOf(m, addon.Watch, 0, work.Waits))
		}
	}
	r.clusterBaseline(ctx, update)
	if err := update.Run(ctx); err != nil {
		return err
	}
	return r.Update(r.settleInventory)
}

// settleInventory fits it to the target: what is to be kept leaves it, and what others made is noted.
func (r *run) settleInventory(record *state.Record) {
	record.Adopted = slices.DeleteFunc(record.Adopted, func(entry state.Object) bool {
		chart, _ := r.Target.Chart(entry.Addon)
		return !chart.Held
	})
	for _, m := range r.Target.Addons {
		i := slices.IndexFunc(record.Objects, entryOf(m).Matches)
		if i >= 0 && !m.Keep {
			record.Objects[i].Addon, record.Objects[i].APIVersion, record.Objects[i].Hook = m.Addon, m.Object.GetAPIVersion(), false
			continue
		}
		record.Objects = slices.DeleteFunc(record.Objects, entryOf(m).Matches)
		if !builtin.IsOwn(m.Addon) {
			record.Adopted = append(record.Adopted, entryOf(m))
		}
	}
}

func entryOf(m resolve.Manifest) state.Object { return state.ObjectOf(m.Addon, m.Object) }

func (r *run) newUpdate(subject string) *addon.Update {
	return &addon.Update{API: r.objects, Nodes: r.expectedNodes(),
		Warn:     func(message string) { r.Warn(r.Target.Mask(message)) },
		Progress: func(message string) { r.Progress(subject, r.Target.Mask(message)) }}
}

// expectedNodes is the least number of nodes that the cluster has after the change.
func (r *run) expectedNodes() (nodes int) {
	for _, pool := range r.Target.Pools {
		nodes += pool.Size
	}
	return nodes
}

func (r *run) changeOf(m resolve.Manifest, action addon.Action, stage int, waits bool) addon.Change {
	change := addon.Change{Action: action, Addon: m.Addon, Stage: stage, Last: m.Last, Keep: m.Keep,
		Object: builtin.WithAddresses(m, r.Backend.ServiceAddresses).Object.DeepCopy(), Owned: slices.ContainsFunc(r.Record().Objects, entryOf(m).Matches)}
	if action != addon.Prune && !builtin.IsOwn(m.Addon) {
		change.Place = m.At.String()
	}
	if waits && !r.skips(protocol.CheckAddons) {
		change.Timeout = r.Target.AddonTimeout(m.Addon)
	}
	if action == addon.Hook {
		change.Timeout = r.Target.HookTimeout(m.Addon)
	}
	return change
}

func (r *run) setInventory(change addon.Change, owned bool) error {
	if change.Addon == live.ProxyAddon || (owned && change.Keep) {
		return nil
	}
	entry := state.ObjectOf(change.Addon, change.Object)
	entry.Hook = change.Action == addon.Hook
	return r.Update(func(record *state.Record) {
		record.Objects = slices.DeleteFunc(record.Objects, entry.Matches)
		if owned {
			record.Objects = append(record.Objects, entry)
		}
	})
}
