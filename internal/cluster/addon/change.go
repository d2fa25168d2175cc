package addon

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"slipway/internal/kube"
	"slipway/internal/node/kubeobj"
	"slipway/internal/sys/retry"
)

const (
	interval = 500 * time.Millisecond
	// apiPatience is how long a request is repeated that may yet succeed.
	apiPatience = 2 * time.Minute
	// gatePatience is how long a gate is held back from a backend that may need it to start.
	gatePatience = 15 * time.Second
)

// Action is what is done with an object.
type Action int

// Watch leaves an object as it is, but demands that it stays ready.
const (
	Apply Action = iota
	Prune
	Watch
)

// Change is one object's part in an Update.
type Change struct {
	Action Action
	Addon  string
	Object *unstructured.Unstructured
	// Place is where the user wrote it, if anywhere.
	Place string
	// Timeout is how long it may take to become ready. At zero it is not waited for.
	Timeout time.Duration
	// Owned is whether the inventory has it before the Update.
	Owned bool
}

// Update changes a set of objects, all or none.
type Update struct {
	API     API
	Changes []Change
	// Own puts an object into the inventory of those that Slipway may prune, or takes it out.
	Own func(change Change, owned bool) error
	// Verify checks the cluster. It may be nil.
	Verify func(context.Context) error
	// New is set for a cluster that is being created, in which nothing is restored.
	// Nodes is then the number of nodes that are on their way.
	New   bool
	Nodes int

	Progress, Warn func(message string)

	items []*item
	began time.Time
}

// item is a Change under way.
type item struct {
	Change
	// before is the object as it was, or nil.
	before *unstructured.Unstructured
	// touched is set once a write may have reached the object, and done once the last one has.
	touched, done bool
	// excused is set if it was not ready before.
	excused bool
}

// Run makes the changes. It fails with a *Failure, unless ctx ends or nothing was changed.
func (u *Update) Run(ctx context.Context) error {
	if err := u.survey(ctx); err != nil {
		return err
	}
	u.began = time.Now()
	failure := u.advance(ctx)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if failure == nil {
		// The cluster is well without them, and they could not be brought back.
		if failure := u.write(ctx, u.prunes(isOneWay)); failure != nil {
			return failure
		}
		return nil
	}
	if !u.New && slices.ContainsFunc(u.items, func(it *item) bool { return it.touched }) {
		u.restore(ctx, failure)
	}
	return failure
}

// survey notes how each object is before any changes.
func (u *Update) survey(ctx context.Context) error {
	for _, change := range u.Changes {
		it := &item{Change: change, done: change.Action == Watch}
		u.items = append(u.items, it)
		err := retry.For(ctx, apiPatience, interval, func(ctx context.Context) (err error) {
			it.before, err = get(ctx, u.API, it.Object)
			if apierrors.IsServiceUnavailable(err) && slices.ContainsFunc(u.Changes, isAPIService) {
				return nil // This change may be what mends the server of its kind.
			}
			if err != nil || it.before == nil || u.New {
				return err
			}
			v, err := judge(ctx, u.API, it.before)
			it.excused = v.cause != ""
			return err
		})
		if err != nil {
			return it.refusal(err)
		}
	}
	if u.New && u.Nodes > 0 {
		return nil
	}
	return u.waiveWithoutNodes(ctx)
}

func isAPIService(change Change) bool { return kindOf(change.Object) == apiServiceKind }

func (u *Update) waiveWithoutNodes(ctx context.Context) error {
	needsNodes := func(it *item) bool { return it.Timeout > 0 && (hasPods(it.Object) || IsGate(it.Object)) }
	if !slices.ContainsFunc(u.items, needsNodes) {
		return nil
	}
	return retry.For(ctx, apiPatience, interval, func(ctx context.Context) error {
		nodes, err := listNodes(ctx, u.API)
		if err != nil || count(nodes, hasJoined) > 0 {
			return err
		}
		u.Warn("no node is Ready, so the add-ons are applied without a wait for them; see slipway status once there is one")
		for _, it := range u.items {
			it.Timeout = 0
		}
		return nil
	})
}

// advance does all that can be undone.
func (u *Update) advance(ctx context.Context) *Failure {
	for _, items := range [][]*item{
		u.prunes(IsGate),
		u.where(func(it *item) bool { return it.Action == Apply && !IsGate(it.Object) }),
		u.prunes(func(object *unstructured.Unstructured) bool { return !IsGate(object) && !isOneWay(object) }),
	} {
		if failure := u.write(ctx, items); failure != nil {
			return failure
		}
	}
	w := newWait(u, u.where(func(it *item) bool { return it.Action != Prune && it.Timeout > 0 }))
	w.eachRound = u.advanceGates
	if failure := w.run(ctx); failure != nil {
		return failure
	}
	// Those that are left are not waited for, or are excused.
	if failure := u.write(ctx, u.where(func(it *item) bool { return it.Action == Apply && !it.done })); failure != nil || u.Verify == nil {
		return failure
	}
	u.Progress("checking the cluster")
	if err := u.Verify(ctx); err != nil {
		return &Failure{Addons: u.addons(), Cause: err}
	}
	return w.run(ctx) // The check gave a pod more time to crash.
}

func (u *Update) where(keep func(*item) bool) []*item {
	return slices.DeleteFunc(slices.Clone(u.items), func(it *item) bool { return !keep(it) })
}

func (u *Update) prunes(keep func(*unstructured.Unstructured) bool) []*item {
	return u.where(func(it *item) bool { return it.Action == Prune && keep(it.Object) })
}

func (u *Update) addons() []string {
	var names []string
	for _, it := range u.items {
		if it.Action != Watch && !slices.Contains(names, it.Addon) {
			names = append(names, it.Addon)
		}
	}
	return names
}

// isOneWay reports whether making an object again would not undo its deletion. A Job would run twice.
func isOneWay(object *unstructured.Unstructured) bool {
	return slices.Contains([]string{"Namespace", "CustomResourceDefinition.apiextensions.k8s.io", "PersistentVolumeClaim",
		"PersistentVolume", jobKind}, kindOf(object))
}

// write comes back to what fails for now, since a later object may be what serves a new kind or a webhook.
func (u *Update) write(ctx context.Context, items []*item) (failure *Failure) {
	err := retry.For(ctx, apiPatience+time.Duration(len(items))*time.Second, interval/2, func(ctx context.Context) error {
		var first *Failure
		for _, it := range items {
			if it.done {
				continue
			}
			u.Progress(kubeobj.Describe(it.Object))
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
	for _, it := range u.where(func(it *item) bool { return it.Action == Apply && !it.done && IsGate(it.Object) }) {
		missing, err := missingBackend(ctx, u.API, it.Object)
		isNewWebhook := it.before == nil && kindOf(it.Object) != apiServiceKind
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
	live, err := get(ctx, u.API, it.Object)
	if err != nil {
		return err
	}
	it.touched = true
	isOurs := func(f meta.ManagedFieldsEntry) bool { return f.Manager == kube.FieldManager }
	if live != nil && (len(live.GetManagedFields()) == 0 || slices.ContainsFunc(live.GetManagedFields(), isOurs)) {
		if err := u.API.Delete(ctx, it.Object); err != nil {
			return err
		}
	} else if live != nil {
		it.before = nil
	}
	return u.Own(it.Change, false)
}

func (it *item) refusal(err error) error {
	if it.Place == "" {
		return Refusal(it.Object, err)
	}
	return fmt.Errorf("%s: %w", it.Place, Refusal(it.Object, err))
}

func (it *item) failure(cause error) *Failure {
	return &Failure{Addons: []string{it.Addon}, Cause: cause}
}
