package addon

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"slipway/internal/config"
	"slipway/internal/kube"
	"slipway/internal/node/kubeobj"
	"slipway/internal/sys/retry"
)

// Failure is an Update that went wrong, and what became of it.
type Failure struct {
	// Addons are those at fault; all that changed, if the cluster check failed.
	Addons  []string
	Cause   error
	LogTail []string
	// Reverted is set if every object is as it was, which took until After.
	Reverted bool
	After    time.Duration
	// Outcome says how the restore left things.
	Outcome []string
}

func (f *Failure) Unwrap() error { return f.Cause }

func (f *Failure) Error() string {
	subject, verb := "add-on ", "failed"
	if len(f.Addons) > 1 {
		subject = "add-ons "
	}
	if f.Reverted {
		verb = "reverted after " + f.After.Round(time.Second).String()
	}
	lines := []string{fmt.Sprintf("x %s%s %s: %v", subject, strings.Join(f.Addons, ", "), verb, f.Cause)}
	for _, line := range f.LogTail {
		lines = append(lines, "  | "+line)
	}
	return strings.ReplaceAll(strings.Join(append(lines, f.Outcome...), "\n"), "\n", "\n  ")
}

// restore puts every touched object back, waits for those that were ready, and checks the cluster.
func (u *Update) restore(ctx context.Context, failure *Failure) {
	u.Progress("restoring the objects")
	touched := u.where(func(it *item) bool { return it.touched })
	slices.Reverse(touched)
	slices.SortStableFunc(touched, func(a, b *item) int { return a.restoreRank() - b.restoreRank() })
	last := slices.IndexFunc(touched, func(it *item) bool { return it.Action == Prune && IsGate(it.Object) })
	if last < 0 {
		last = len(touched)
	}
	err := u.putAllBack(ctx, touched[:last])
	u.awaitRestored(ctx, touched[:last], failure)
	err = errors.Join(err, u.putAllBack(ctx, touched[last:]))
	failure.Reverted, failure.After = err == nil, time.Since(u.began)
	if ctx.Err() != nil {
		failure.Outcome = []string{"The restore was interrupted; apply a spec that works."}
		return
	}
	defer func() { failure.Outcome = append(failure.Outcome, hooksThatRan(touched)...) }()
	if err != nil {
		failure.Outcome = append(failure.Outcome, "Not everything could be restored; apply a spec that works: "+err.Error())
	}
	if u.Verify == nil {
		return
	}
	u.Progress("checking the cluster")
	if err := u.Verify(ctx); err != nil {
		failure.Outcome = append(failure.Outcome, "The cluster is not healthy: "+err.Error())
	} else if u.FailedBefore || slices.ContainsFunc(u.items, func(it *item) bool { return it.excused }) {
		failure.Outcome = append(failure.Outcome, "The cluster needs a look, as it did before the change; see slipway check and slipway status.")
	} else if failure.Outcome == nil {
		failure.Outcome = []string{"The cluster is healthy."}
	}
}

func hooksThatRan(touched []*item) []string {
	var names []string
	for _, it := range touched {
		if it.isRun() {
			names = append(names, kubeobj.Describe(it.Object))
		}
	}
	if names == nil {
		return nil
	}
	return []string{"What these hooks did is not undone: " + strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", ") + "."}
}

// restoreRank puts the gates that were applied first, as they may refuse all else, and those
// that were pruned last, after their backends. What was created makes room before the old returns.
func (it *item) restoreRank() int {
	switch {
	case IsGate(it.Object) && it.Action == Apply:
		return 0
	case IsGate(it.Object):
		return 3
	case it.before == nil:
		return 1
	default:
		return 2
	}
}

func (u *Update) putAllBack(ctx context.Context, items []*item) error {
	var refused []error
	err := retry.For(ctx, apiPatience+time.Duration(len(items))*time.Second, interval, func(ctx context.Context) error {
		var passing []error
		dependents := u.dependents()
		items = slices.DeleteFunc(slices.Clone(items), func(it *item) bool {
			err := u.refuseRestoreLoss(ctx, dependents, it)
			if err == nil {
				err = u.putBack(ctx, it)
			}
			if err != nil && kube.IsPassing(err) && !errors.Is(err, errKept) {
				passing = append(passing, Refusal(it.Object, err))
				return false
			} else if err != nil {
				refused = append(refused, Refusal(it.Object, err))
			}
			return true
		})
		return errors.Join(passing...)
	})
	return errors.Join(append(refused, err)...)
}

func (u *Update) putBack(ctx context.Context, it *item) error {
	var err error
	if it.returns() {
		err = u.overwrite(ctx, it.before)
	} else if it.Action != Prune {
		err = u.API.Delete(ctx, it.Object)
	}
	if err != nil {
		return err
	}
	return u.Own(it.Change, it.Owned && !it.isRun())
}

// returns reports whether a restore brings an earlier object back. A hook's last run would run again.
func (it *item) returns() bool {
	return it.before != nil && !it.isRun()
}

// overwrite makes an object as it was. The API gives each field that a write changes to the
// writer, so a second write, which changes none, gives them back to their earlier owners.
func (u *Update) overwrite(ctx context.Context, before *unstructured.Unstructured) error {
	live, err := u.API.Get(ctx, before)
	if err != nil {
		return err
	}
	object := before.DeepCopy()
	switch {
	case live == nil:
		object.SetUID("")
		object.SetResourceVersion("")
		live, err = u.API.Create(ctx, object)
	case live.GetDeletionTimestamp() != nil:
		return errors.New("it is still being deleted")
	default:
		object.SetUID(live.GetUID())
		object.SetResourceVersion(live.GetResourceVersion())
		object.SetFinalizers(live.GetFinalizers())
		live, err = u.API.Update(ctx, object)
	}
	if err != nil {
		return err
	}
	live.SetManagedFields(before.GetManagedFields())
	_, err = u.API.Update(ctx, live)
	return err
}

func (u *Update) awaitRestored(ctx context.Context, restored []*item, failure *Failure) {
	var items []*item
	for _, it := range restored {
		if it.before != nil && it.Action != Hook && !it.excused && it.Timeout > 0 {
			// The timeout that failed may have been what was wrong with the change.
			change := Change{Addon: it.Addon, Object: it.before, Timeout: max(it.Timeout, config.DefaultAddonTimeout)}
			items = append(items, &item{Change: change, done: true})
		}
	}
	w := newWait(u, items)
	w.restoring = true
	if still := w.run(ctx); still != nil {
		failure.Outcome = append(failure.Outcome, "As it was before, "+still.Cause.Error())
	}
	// Best effort: a namespace that is still being deleted would refuse the next apply.
	_ = retry.For(ctx, time.Minute, interval, func(ctx context.Context) error {
		for _, it := range restored {
			if it.before != nil || it.Action != Apply {
				continue
			}
			if live, err := u.API.Find(ctx, it.Object); err == nil && live != nil && live.GetDeletionTimestamp() != nil {
				u.Progress("waiting for " + kubeobj.Describe(it.Object) + " to go")
				return errors.New("it is still there")
			}
		}
		return nil
	})
}

// replaceStuckPods deletes the pods of a restored StatefulSet that the failed change left not
// ready. Its controller would wait for them for ever.
func (w *wait) replaceStuckPods(ctx context.Context, o *watched) {
	live, err := w.API.Get(ctx, o.Object)
	if err != nil || live == nil || numberAt(live, "status", "observedGeneration") != live.GetGeneration() {
		return
	}
	for _, pod := range o.pods {
		if !kubeobj.PodIsReady(pod) && !isStopping(pod) && pod.Labels["controller-revision-hash"] != textAt(live.Object, "status", "updateRevision") {
			_ = w.API.Delete(ctx, kubeobj.Reference("v1", kubeobj.PodKind, pod.Namespace, pod.Name)) // Else the next round does it.
		}
	}
}
