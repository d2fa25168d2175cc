package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"slipway/internal/compile"
	"slipway/internal/kube"
	"slipway/internal/plan"
	"slipway/internal/resolve"
	"slipway/internal/retry"
	"slipway/internal/state"
)

// changeObjects comes back to what fails for now, since a later object may be
// what serves a new kind or a webhook. It prunes only once all else is applied.
func (r *run) changeObjects(ctx context.Context, subject string, changes []objectChange) error {
	return retry.For(ctx, 2*time.Minute+time.Duration(len(changes))*time.Second, 250*time.Millisecond, func(ctx context.Context) (first error) {
		var left []objectChange
		for _, change := range changes {
			err := first
			if first == nil || change.line.Op != plan.Minus {
				r.reporter.Progress(subject, change.line.What)
				err = r.changeObject(ctx, change)
			}
			if retry.IsFinal(err) && first == nil {
				return retry.Final(objectError(change.Manifest, err))
			} else if err != nil {
				left, first = append(left, change), cmp.Or(first, objectError(change.Manifest, err))
			}
		}
		changes = left
		return first
	})
}

func (r *run) changeObject(ctx context.Context, change objectChange) error {
	live, err := r.objects.Get(ctx, change.Object)
	_, isUnknown := errors.AsType[kube.UnknownKindError](err)
	switch {
	case change.line.Op == plan.Minus && (err == nil || isUnknown):
		return r.prune(ctx, change.Manifest, live)
	case err != nil:
		return err
	case live == nil && !compile.Outlives(change.Manifest):
		if err := r.setInventory(change.Manifest, true); err != nil {
			return retry.Final(err)
		}
	}
	if _, err = r.objects.Apply(ctx, change.Object, false); err != nil && !kube.IsPassing(err) {
		return retry.Final(err)
	}
	return err
}

// prune spares an object that somebody else has made anew under the same name.
func (r *run) prune(ctx context.Context, m resolve.Manifest, live *unstructured.Unstructured) error {
	if live != nil && (len(live.GetManagedFields()) == 0 || slices.ContainsFunc(live.GetManagedFields(), func(f meta.ManagedFieldsEntry) bool { return f.Manager == kube.FieldManager })) {
		if err := r.objects.Delete(ctx, m.Object); err != nil {
			return err
		}
	}
	return r.setInventory(m, false)
}

func (r *run) setInventory(m resolve.Manifest, ours bool) error {
	return r.update(func(record *state.Record) {
		record.Objects = slices.DeleteFunc(record.Objects, func(entry state.Object) bool { return sameObject(inventoryEntry(m), entry) })
		if ours {
			record.Objects = append(record.Objects, inventoryEntry(m))
		}
	})
}
