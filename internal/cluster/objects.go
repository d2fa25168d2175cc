package cluster

import (
	"context"
	"slices"
	"time"

	"slipway/internal/cluster/addon"
	"slipway/internal/config/compile"
	"slipway/internal/config/resolve"
	"slipway/internal/node/protocol"
	"slipway/internal/state"
	"slipway/internal/sys/diff"
)

// changeObjects makes the changes of one step, all or none.
func (r *run) changeObjects(ctx context.Context, subject string, changes []objectChange) error {
	update := r.newUpdate(subject)
	update.Own = func(change addon.Change, owned bool) error {
		m := resolve.Manifest{Addon: change.Addon, Object: change.Object}
		if owned && compile.Outlives(m) {
			return nil
		}
		return r.setInventory(m, owned)
	}
	for _, change := range changes {
		action := addon.Apply
		if change.line.Op == diff.Minus {
			action = addon.Prune
		}
		update.Changes = append(update.Changes, r.changeOf(change.Manifest, action))
	}
	if !slices.ContainsFunc(changes, func(change objectChange) bool { return change.Addon != compile.SignInAddon }) {
		return update.Run(ctx)
	}
	// A webhook that stays as it is may lose its backend.
	for _, m := range r.target.Addons {
		if addon.IsGate(m.Object) && !slices.ContainsFunc(changes, func(change objectChange) bool { return change.Object == m.Object }) {
			update.Changes = append(update.Changes, r.changeOf(m, addon.Watch))
		}
	}
	update.Verify = r.clusterBaseline(ctx)
	if err := update.Run(ctx); err != nil {
		return err
	}
	return r.update(func(record *state.Record) {
		record.Adopted = nil
		for _, m := range r.target.Addons {
			isOwned := slices.ContainsFunc(record.Objects, func(entry state.Object) bool { return sameObject(inventoryEntry(m), entry) })
			if !isOwned && !compile.IsOwnAddon(m.Addon) {
				record.Adopted = append(record.Adopted, inventoryEntry(m))
			}
		}
	})
}

func (r *run) newUpdate(subject string) *addon.Update {
	return &addon.Update{API: r.objects, New: r.New, Nodes: r.expectedNodes(), Warn: r.reporter.Warn,
		Progress: func(message string) { r.reporter.Progress(subject, message) }}
}

// expectedNodes is the least number of nodes that the cluster has after the change.
func (r *run) expectedNodes() (nodes int) {
	for _, pool := range r.target.Pools {
		nodes += pool.Size
	}
	return nodes
}

func (r *run) changeOf(m resolve.Manifest, action addon.Action) addon.Change {
	change := addon.Change{Action: action, Addon: m.Addon, Object: m.Object}
	if action != addon.Prune && !compile.IsOwnAddon(m.Addon) {
		change.Place = m.At.String()
	}
	// A restore brings back a cluster as it was, well or not.
	if !r.skips(protocol.CheckAddons) && !r.record.Restoring {
		change.Timeout = r.timeoutOf(m.Addon)
	}
	r.saving.Lock()
	defer r.saving.Unlock()
	change.Owned = slices.ContainsFunc(r.record.Objects, func(entry state.Object) bool { return sameObject(inventoryEntry(m), entry) })
	return change
}

// timeoutOf is zero for an add-on that is not waited for.
func (ch *Change) timeoutOf(name string) time.Duration {
	for _, given := range ch.target.Spec.Addons {
		if given.Name == name && !given.Waits() {
			return 0
		} else if given.Name == name {
			return given.Timeout.Or(addon.DefaultTimeout)
		}
	}
	return addon.DefaultTimeout
}

func (r *run) setInventory(m resolve.Manifest, ours bool) error {
	return r.update(func(record *state.Record) {
		record.Objects = slices.DeleteFunc(record.Objects, func(entry state.Object) bool { return sameObject(inventoryEntry(m), entry) })
		if ours {
			record.Objects = append(record.Objects, inventoryEntry(m))
		}
	})
}
