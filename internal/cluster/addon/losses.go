package addon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"slipway/internal/node/kubeobj"
	"slipway/internal/state"
	"slipway/internal/sys/retry"
)

func (u *Update) dependents() *Dependents {
	d := &Dependents{API: u.API}
	for _, it := range u.where(func(it *item) bool { return it.Action == Prune }) {
		d.Pruned = append(d.Pruned, state.ObjectOf(it.Addon, it.Object))
	}
	return d
}

// refuseLosses looks again at what the items take along. That must be what the plan named, and wait until last.
func (u *Update) refuseLosses(ctx context.Context, items []*item) (failure *Failure) {
	dependents := u.dependents()
	for _, it := range items {
		var lost []*unstructured.Unstructured
		err := retry.For(ctx, apiPatience, interval, func(ctx context.Context) (err error) {
			switch {
			case it.before == nil || it.Action == Watch || it.Action == Hook:
			case it.Action != Prune:
				lost, err = dependents.OfChange(ctx, it.before, it.Object)
			case IsOurs(it.before):
				lost, err = dependents.OfDeletion(ctx, it.before)
			}
			return err
		})
		if err != nil {
			return it.failure(fmt.Errorf("what goes with %s cannot be read: %w", kubeobj.Describe(it.Object), err))
		}
		for _, object := range lost {
			if !it.Last || !slices.ContainsFunc(u.MayLose, state.ObjectOf("", object).Matches) {
				return it.failure(fmt.Errorf("%s would take %s along, which the plan did not name; apply again",
					kubeobj.Describe(it.Object), kubeobj.Describe(object)))
			}
		}
	}
	return nil
}

// remove is write for what deletes.
func (u *Update) remove(ctx context.Context, items []*item) *Failure {
	if failure := u.refuseLosses(ctx, items); failure != nil {
		return failure
	}
	return u.write(ctx, items)
}

// finalizerPatience is how long a controller that is pruned too gets to release its objects.
const finalizerPatience = time.Minute

// finish does what no restore could undo. The cluster has passed its checks.
func (u *Update) finish(ctx context.Context) *Failure {
	held := u.where(func(it *item) bool {
		return it.Action == Prune && !it.done && it.before != nil && kubeobj.IsCustom(it.before) && len(it.before.GetFinalizers()) > 0
	})
	if failure := u.remove(ctx, held); failure != nil {
		return failure
	}
	if err := retry.For(ctx, finalizerPatience, interval, func(ctx context.Context) error {
		for _, it := range held {
			if live, err := u.API.Find(ctx, it.Object); err != nil || (live != nil && live.GetDeletionTimestamp() != nil) {
				u.Progress("waiting for " + kubeobj.Describe(it.Object) + " to go")
				return cmp.Or(err, fmt.Errorf("%s is still held by its finalizers", kubeobj.Describe(it.Object)))
			}
		}
		return nil
	}); err != nil {
		u.Warn(err.Error())
	}
	return u.remove(ctx, u.where(func(it *item) bool { return !it.done && (it.Action == Prune || it.Action == Shrink) }))
}

// noteOldData lists the claims and volumes that are there before any change, if a restore could delete one.
func (u *Update) noteOldData(ctx context.Context) error {
	mayDelete := func(it *item) bool {
		return it.Action == Apply && (it.before == nil || kubeobj.KindOf(it.Object) == kubeobj.StatefulSetKind)
	}
	if u.New || !slices.ContainsFunc(u.items, mayDelete) {
		return nil
	}
	u.oldData = map[types.UID]bool{}
	return retry.For(ctx, apiPatience, interval, func(ctx context.Context) error {
		for _, kind := range []string{kubeobj.ClaimKind, kubeobj.VolumeKind} {
			objects, err := u.API.ListAll(ctx, "v1", kind, meta.ListOptions{})
			if err != nil {
				return err
			}
			for _, object := range objects {
				u.oldData[object.GetUID()] = true
			}
		}
		return nil
	})
}

// errKept marks an object that a restore leaves as it is.
var errKept = errors.New("it stays")

// refuseRestoreLoss keeps a restore from deleting data that is older than the change, which a new object may have taken over.
func (u *Update) refuseRestoreLoss(ctx context.Context, dependents *Dependents, it *item) error {
	if it.Action != Apply || len(u.oldData) == 0 {
		return nil
	}
	live, err := u.API.Find(ctx, it.Object)
	var lost []*unstructured.Unstructured
	switch {
	case live == nil:
	case it.before != nil:
		lost, err = dependents.OfChange(ctx, live, it.before)
	case kubeobj.KindOf(live) == kubeobj.ClaimKind:
		lost, err = u.volumeDeletedWith(ctx, live)
	default:
		lost, err = dependents.OfDeletion(ctx, live)
	}
	if i := slices.IndexFunc(lost, func(object *unstructured.Unstructured) bool { return u.oldData[object.GetUID()] }); i >= 0 {
		return fmt.Errorf("%w, since taking it back would delete %s", errKept, kubeobj.Describe(lost[i]))
	}
	return err
}

func (u *Update) volumeDeletedWith(ctx context.Context, claim *unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
	name := textAt(claim.Object, "spec", "volumeName")
	if name == "" {
		return nil, nil
	}
	volume, err := u.API.Get(ctx, kubeobj.Reference("v1", kubeobj.VolumeKind, "", name))
	if volume == nil || textAt(volume.Object, "spec", "persistentVolumeReclaimPolicy") != "Delete" {
		return nil, err
	}
	return []*unstructured.Unstructured{volume}, nil
}
