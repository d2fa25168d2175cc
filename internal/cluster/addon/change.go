package addon

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"slipway/internal/config/builtin"
	"slipway/internal/node/kubeobj"
	"slipway/internal/state"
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

// Watch leaves an object as it is, but demands that it stays ready. Hook
// applies a chart's hook; a Job or a Pod is made anew, and must end well.
// Shrink is the last Apply of a StatefulSet that deletes claims as it shrinks.
const (
	Apply Action = iota
	Prune
	Watch
	Hook
	Shrink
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
	// Keep is set if the inventory is not to have it.
	Keep bool
	// Stage orders the changes: one begins when those before it are ready. It has hooks, or none.
	Stage int
	// Last is set if it is written only once the cluster has been checked.
	Last bool
}

// Update changes a set of objects, all or none.
type Update struct {
	API     API
	Changes []Change
	// MayLose lists what the plan names as going with the Changes. Nothing else does.
	MayLose []state.Object
	// Own puts an object into the inventory of those that Slipway may prune, or takes it out.
	Own func(change Change, owned bool) error
	// Verify checks the cluster. It may be nil.
	Verify func(context.Context) error
	// FailedBefore is set if Verify leaves out checks that failed before the change.
	FailedBefore bool
	// New is set for a cluster that is being created, in which nothing is restored.
	// Nodes is then the number of nodes that are on their way.
	New   bool
	Nodes int

	Progress, Warn func(message string)

	items []*item
	began time.Time
	// oldData holds the claims and volumes that were there before.
	oldData map[types.UID]bool
	// stage is the last one whose objects may be written.
	stage int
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
	if failure := u.refuseLosses(ctx, u.items); failure != nil {
		return failure
	}
	u.began = time.Now()
	failure := u.advance(ctx)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if failure == nil {
		if failure := u.finish(ctx); failure != nil {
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
			it.before, err = u.API.Find(ctx, it.Object)
			if apierrors.IsServiceUnavailable(err) && slices.ContainsFunc(u.Changes, isAPIService) {
				return nil // This change may be what mends the server of its kind.
			}
			if err != nil || it.before == nil || u.New || it.Action == Hook {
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
	if err := u.noteOldData(ctx); err != nil || (u.New && u.Nodes > 0) {
		return err
	}
	return u.waiveWithoutNodes(ctx)
}

func isAPIService(change Change) bool { return kubeobj.KindOf(change.Object) == apiServiceKind }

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
		for _, it := range u.where(func(it *item) bool { return it.Action != Hook }) {
			it.Timeout = 0
		}
		return nil
	})
}

// advance does all that can be undone, and runs the hooks.
func (u *Update) advance(ctx context.Context) *Failure {
	if failure := u.remove(ctx, u.where(func(it *item) bool { return it.Action == Prune && !it.Last && IsGate(it.Object) })); failure != nil {
		return failure
	}
	u.stage = -1
	for _, stage := range u.stages() {
		if failure := u.advanceTo(ctx, stage); failure != nil {
			return failure
		}
	}
	w, failure := u.settle(ctx, func(it *item) bool { return !it.Last })
	if failure != nil {
		return failure
	}
	if u.Verify != nil {
		u.Progress("checking the cluster")
		if err := u.Verify(ctx); err != nil {
			return &Failure{Addons: u.addons(), Cause: err}
		}
		if failure := w.run(ctx); failure != nil { // The check gave a pod more time to crash.
			return failure
		}
	}
	return u.write(ctx, u.where(func(it *item) bool { return it.Last && it.Action == Apply }))
}

func (u *Update) stages() (stages []int) {
	for _, it := range u.items {
		stages = append(stages, it.Stage)
	}
	slices.Sort(stages)
	return slices.Compact(stages)
}

func (u *Update) advanceTo(ctx context.Context, stage int) *Failure {
	inStage := func(action Action, keep func(*unstructured.Unstructured) bool) []*item {
		return u.where(func(it *item) bool { return it.Stage == stage && it.Action == action && !it.Last && keep(it.Object) })
	}
	// Slipway's own add-ons are waited for at the end: they may need a pod network that a later stage brings.
	isEarlier := func(it *item) bool {
		return it.Stage < stage && it.Action == Apply && !it.Last && !builtin.IsOwn(it.Addon)
	}
	if _, failure := u.settle(ctx, isEarlier); failure != nil {
		return failure
	}
	u.stage = stage
	if failure := u.runHooks(ctx, inStage(Hook, func(*unstructured.Unstructured) bool { return true })); failure != nil {
		return failure
	}
	if failure := u.write(ctx, inStage(Apply, func(object *unstructured.Unstructured) bool { return !IsGate(object) })); failure != nil {
		return failure
	}
	return u.remove(ctx, inStage(Prune, func(object *unstructured.Unstructured) bool { return !IsGate(object) }))
}

// settle waits until the objects are ready, and applies the gates among them.
func (u *Update) settle(ctx context.Context, keep func(*item) bool) (*wait, *Failure) {
	w := newWait(u, u.where(func(it *item) bool { return keep(it) && (it.Action == Apply || it.Action == Watch) && it.Timeout > 0 }))
	w.eachRound = u.advanceGates
	if failure := w.run(ctx); failure != nil {
		return nil, failure
	}
	// Those that are left are not waited for, or are excused.
	return w, u.write(ctx, u.where(func(it *item) bool { return keep(it) && it.Action == Apply && !it.done }))
}

func (u *Update) where(keep func(*item) bool) []*item {
	return slices.DeleteFunc(slices.Clone(u.items), func(it *item) bool { return !keep(it) })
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

func (it *item) refusal(err error) error {
	if it.Place == "" {
		return Refusal(it.Object, err)
	}
	return fmt.Errorf("%s: %w", it.Place, Refusal(it.Object, err))
}

func (it *item) failure(cause error) *Failure {
	return &Failure{Addons: []string{it.Addon}, Cause: cause}
}
