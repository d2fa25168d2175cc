package apply

import (
	"context"
	"slices"

	"slipway/internal/cluster/addon"
	"slipway/internal/cluster/plan"
	"slipway/internal/config/compile"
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
	update.Own = r.setInventory
	for _, m := range work.Apply {
		update.Changes = append(update.Changes, r.changeOf(m, addon.Apply))
	}
	for _, m := range work.Prune {
		update.Changes = append(update.Changes, r.changeOf(m, addon.Prune))
	}
	if !slices.ContainsFunc(update.Changes, func(change addon.Change) bool { return change.Addon != compile.SignInAddon }) {
		return update.Run(ctx)
	}
	// A webhook that stays as it is may lose its backend.
	for _, m := range r.Target.Addons {
		isApplied := slices.ContainsFunc(work.Apply, func(applied resolve.Manifest) bool { return entryOf(m).Matches(entryOf(applied)) })
		if addon.IsGate(m.Object) && !isApplied {
			update.Changes = append(update.Changes, r.changeOf(m, addon.Watch))
		}
	}
	update.Verify = r.clusterBaseline(ctx)
	if err := update.Run(ctx); err != nil {
		return err
	}
	return r.Update(func(record *state.Record) {
		record.Adopted = nil
		for _, m := range r.Target.Addons {
			if !slices.ContainsFunc(record.Objects, entryOf(m).Matches) && !compile.IsOwnAddon(m.Addon) {
				record.Adopted = append(record.Adopted, entryOf(m))
			}
		}
	})
}

func entryOf(m resolve.Manifest) state.Object { return state.ObjectOf(m.Addon, m.Object) }

func (r *run) newUpdate(subject string) *addon.Update {
	return &addon.Update{API: r.objects, New: r.Plan.New, Nodes: r.expectedNodes(), Warn: r.Warn,
		Progress: func(message string) { r.Progress(subject, message) }}
}

// expectedNodes is the least number of nodes that the cluster has after the change.
func (r *run) expectedNodes() (nodes int) {
	for _, pool := range r.Target.Pools {
		nodes += pool.Size
	}
	return nodes
}

func (r *run) changeOf(m resolve.Manifest, action addon.Action) addon.Change {
	change := addon.Change{Action: action, Addon: m.Addon, Object: m.Object.DeepCopy(), Owned: slices.ContainsFunc(r.Record().Objects, entryOf(m).Matches)}
	if action != addon.Prune && !compile.IsOwnAddon(m.Addon) {
		change.Place = m.At.String()
	}
	// A restore brings back a cluster as it was, well or not.
	if !r.skips(protocol.CheckAddons) && r.Backup == nil {
		change.Timeout = r.Target.AddonTimeout(m.Addon)
	}
	return change
}

func (r *run) setInventory(change addon.Change, owned bool) error {
	m := resolve.Manifest{Addon: change.Addon, Object: change.Object}
	if owned && compile.Outlives(m) {
		return nil
	}
	return r.Update(func(record *state.Record) {
		record.Objects = slices.DeleteFunc(record.Objects, entryOf(m).Matches)
		if owned {
			record.Objects = append(record.Objects, entryOf(m))
		}
	})
}
