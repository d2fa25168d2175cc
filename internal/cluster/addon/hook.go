package addon

import (
	"cmp"
	"context"
	"errors"
	"reflect"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"slipway/internal/config/chart"
	"slipway/internal/node/kubeobj"
	"slipway/internal/sys/retry"
)

// A hook is an object of a chart that is applied before or after the others. Helm documents the rules.

func (it *item) isRun() bool { return it.Action == Hook && kubeobj.RunsToItsEnd(it.Object) }

// runHooks runs those of one chart and one phase, each when the one before has ended.
func (u *Update) runHooks(ctx context.Context, hooks []*item) *Failure {
	for _, it := range hooks {
		if failure := u.runHook(ctx, it); failure != nil {
			return failure
		}
	}
	for _, it := range hooks {
		// What is left is in the inventory, and goes with its add-on.
		if chart.GoesOnSuccess(it.Object) && u.API.Delete(ctx, it.Object) == nil {
			if err := u.Own(it.Change, false); err != nil {
				return it.failure(err)
			}
		}
	}
	return nil
}

func (u *Update) runHook(ctx context.Context, it *item) *Failure {
	if !it.isRun() {
		return u.write(ctx, []*item{it})
	}
	if u.New {
		u.awaitPodNetwork(ctx, it)
	}
	if failure := u.write(ctx, []*item{it}); failure != nil {
		return failure
	}
	if failure := newWait(u, []*item{it}).run(ctx); failure != nil {
		return failure
	}
	if !reflect.DeepEqual(it.Object, withoutTimeToLive(it.Object)) {
		_, _ = u.API.Apply(ctx, it.Object, false) // Else it stays until the next run.
	}
	return nil
}

// awaitPodNetwork keeps a hook from using up its tries while a new cluster has no DNS or Services.
func (u *Update) awaitPodNetwork(ctx context.Context, it *item) {
	if isSet(it.Object, "spec", "hostNetwork") || isSet(it.Object, "spec", "template", "spec", "hostNetwork") {
		return
	}
	u.Progress("waiting for cluster DNS, before " + kubeobj.Describe(it.Object))
	_ = retry.For(ctx, joinPatience, interval, func(ctx context.Context) error { // The hook says what is wrong.
		dns, err := LookAtDNS(ctx, u.API)
		if err == nil && dns.Ready == 0 {
			return errors.New(dns.Message)
		}
		return err
	})
}

// withoutTimeToLive keeps a Job from being removed before its outcome was seen.
func withoutTimeToLive(object *unstructured.Unstructured) *unstructured.Unstructured {
	object = object.DeepCopy()
	unstructured.RemoveNestedField(object.Object, "spec", "ttlSecondsAfterFinished")
	return object
}

// lookAtRun is look for a hook, which is not through until it has ended.
func lookAtRun(ctx context.Context, api Reader, object *unstructured.Unstructured) (verdict, error) {
	live, err := api.Get(ctx, object)
	switch {
	case err != nil:
		return verdict{}, err
	case live == nil:
		return verdict{cause: "it was deleted", hopeless: true}, nil
	case textAt(live.Object, "status", "completionTime") != "" || textAt(live.Object, "status", "phase") == string(core.PodSucceeded):
		return verdict{}, nil
	}
	v, err := judge(ctx, api, live)
	v.cause = cmp.Or(v.cause, "it has not ended")
	return v, err
}
