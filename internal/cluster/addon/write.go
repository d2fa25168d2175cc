package addon

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"slipway/internal/kube"
	"slipway/internal/node/kubeobj"
	"slipway/internal/sys/retry"
)

// write comes back to what fails for now, since a later object may be what serves a new kind or a webhook.
func (u *Update) write(ctx context.Context, items []*item) (failure *Failure) {
	err := retry.For(ctx, apiPatience+time.Duration(len(items))*time.Second, interval/2, func(ctx context.Context) error {
		var first *Failure
		for _, it := range items {
			if it.done {
				continue
			}
			u.Progress("writing the objects") // The plan has listed them.
			err := u.writeOne(ctx, it, it.Object)
			it.done = err == nil
			if retry.IsFinal(err) && first == nil {
				failure = it.failure(it.refusal(err))
				return retry.Final(failure)
			} else if err != nil && first == nil {
				first = it.failure(it.refusal(err))
			}
		}
		if first == nil {
			return nil
		}
		if failure == nil || ctx.Err() == nil {
			failure = first
		}
		if refused := u.advanceGates(ctx); refused != nil {
			failure = refused
			return retry.Final(failure)
		}
		return failure
	})
	if err == nil {
		return nil
	}
	return failure
}

// advanceGates applies each gate whose backend is ready. A backend may need its gate to exist before
// it starts, to put a certificate into it; so until then the gate is applied failing open: at once
// for new webhooks, to which that does no harm, and after a while for the others.
func (u *Update) advanceGates(ctx context.Context) *Failure {
	for _, it := range u.where(func(it *item) bool { return it.Action == Apply && it.Stage <= u.stage && !it.done && IsGate(it.Object) }) {
		missing, err := missingBackend(ctx, u.API, it.Object)
		isNewWebhook := it.before == nil && kubeobj.KindOf(it.Object) != apiServiceKind
		switch {
		case err != nil:
		case missing == "" || it.Timeout == 0:
			err = u.writeOne(ctx, it, it.Object)
			it.done = err == nil
		case !it.touched && (isNewWebhook || time.Since(u.began) >= gatePatience):
			err = u.writeOne(ctx, it, failingOpen(it.Object))
		}
		if retry.IsFinal(err) {
			return it.failure(it.refusal(err))
		}
	}
	return nil
}

func (u *Update) writeOne(ctx context.Context, it *item, object *unstructured.Unstructured) error {
	if it.Action == Prune {
		return u.prune(ctx, it)
	}
	live, err := u.API.Get(ctx, object)
	if err != nil {
		return err
	}
	if it.isRun() {
		if live != nil && !it.touched {
			return cmp.Or(u.API.Delete(ctx, object), errors.New("its last run is still being deleted"))
		}
		object = withoutTimeToLive(object)
	}
	if live == nil {
		if err := u.Own(it.Change, true); err != nil {
			return retry.Final(err)
		}
	} else if it.before == nil && !it.touched {
		it.before = live // A controller has made it meanwhile, so it is not ours to delete.
	}
	_, err = u.API.Apply(ctx, object, false)
	if err != nil && !kube.IsPassing(err) {
		it.touched = it.touched || live == nil // The inventory has it.
		return retry.Final(err)
	}
	it.touched = true
	return err
}

// prune spares an object that somebody else has made anew under the same name.
func (u *Update) prune(ctx context.Context, it *item) error {
	live, err := u.API.Find(ctx, it.Object)
	if err != nil {
		return err
	}
	it.touched = true
	if live != nil && IsOurs(live) {
		if err := u.API.Delete(ctx, live); err != nil {
			return err
		}
	} else if live != nil {
		it.before = nil
	}
	return u.Own(it.Change, false)
}

// IsOurs reports whether Slipway has written an object.
func IsOurs(live *unstructured.Unstructured) bool {
	writers := live.GetManagedFields()
	return len(writers) == 0 || slices.ContainsFunc(writers, func(f meta.ManagedFieldsEntry) bool { return f.Manager == kube.FieldManager })
}
