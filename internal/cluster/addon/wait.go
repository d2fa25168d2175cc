package addon

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"slipway/internal/node/kubeobj"
	"slipway/internal/sys/retry"
)

const (
	// steadyFor is how long pods must stay ready: one with no probe is ready until it crashes.
	steadyFor = 5 * time.Second
	// excusedFor is how long an object that was not ready before gets to recover.
	excusedFor = 30 * time.Second
	// stuckFor is how long pulls may fail, or a gate lack its backend, while nothing else is coming up.
	stuckFor     = time.Minute
	mostRestarts = 3
	// joinPatience is how long the timeouts stand still for a new cluster's nodes.
	joinPatience = 10 * time.Minute
)

// wait follows objects until all are ready at once.
type wait struct {
	*Update
	watched   []*watched
	eachRound func(context.Context) *Failure
	// start is when the timeouts began to run, and busy when an object was last seen coming up.
	start, busy        time.Time
	joining, restoring bool
}

// watched is what has been seen of one object.
type watched struct {
	*item
	verdict
	// finished is set when there is no more to wait for.
	finished, warned bool
	// counts has each pod's restarts at the last look, and restarts those since the first.
	counts, restarts map[types.UID]int32
	// restarted is the pod that last did so.
	restarted                           *core.Pod
	restartedAt, readySince, stuckSince time.Time
}

func newWait(u *Update, items []*item) *wait {
	w := &wait{Update: u, start: time.Now(), joining: u.New && slices.ContainsFunc(items, func(it *item) bool { return hasPods(it.Object) })}
	for _, it := range items {
		w.watched = append(w.watched, &watched{item: it, counts: map[types.UID]int32{}, restarts: map[types.UID]int32{}})
	}
	return w
}

func (w *wait) run(ctx context.Context) *Failure {
	for {
		if w.eachRound != nil {
			if failure := w.eachRound(ctx); failure != nil {
				return failure
			}
		}
		w.observe(ctx)
		var pending []*watched
		for _, o := range w.watched {
			if !w.isThrough(o) {
				pending = append(pending, o)
			}
		}
		if len(pending) == 0 {
			return nil
		}
		// A gate only suffers from its backend, and a ready object from nothing.
		slices.SortStableFunc(pending, func(a, b *watched) int { return a.blame() - b.blame() })
		for _, o := range pending {
			if reason := w.reasonToGiveUp(o); reason != "" {
				failure := o.failure(fmt.Errorf("%s %s: %s", kubeobj.Describe(o.Object), reason, o.trouble()))
				failure.LogTail = w.logTail(ctx, o)
				return failure
			}
		}
		w.Progress("waiting for " + kubeobj.Describe(pending[0].Object) + ": " + pending[0].trouble())
		if !retry.Sleep(ctx, interval) {
			return &Failure{Cause: context.Cause(ctx)}
		}
	}
}

func (w *wait) observe(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second+time.Duration(len(w.watched))*time.Second)
	defer cancel()
	if w.joining {
		nodes, err := listNodes(ctx, w.API)
		w.joining = (err != nil || count(nodes, hasJoined) < w.Nodes) && time.Since(w.began) < joinPatience
		w.start, w.busy = time.Now(), time.Now()
	}
	for _, o := range w.watched {
		if o.finished {
			continue
		}
		lookAt := look
		if o.Action == Hook {
			lookAt = lookAtRun
		}
		v, err := lookAt(ctx, w.API, o.Object)
		if err == nil && !o.done {
			v.cause, err = missingBackend(ctx, w.API, o.Object)
			v.cause = cmp.Or(v.cause, "it is not applied yet")
		}
		if err != nil {
			v = verdict{cause: "it cannot be read: " + err.Error()}
		}
		o.note(v)
		if w.restoring && o.cause != "" && kubeobj.KindOf(o.Object) == kubeobj.StatefulSetKind {
			w.replaceStuckPods(ctx, o)
		}
		if o.cause != "" && !o.excused && !IsGate(o.Object) && o.stuckSince.IsZero() && o.mostRestarts() == 0 {
			w.busy = time.Now()
		}
	}
}

func (o *watched) note(v verdict) {
	o.verdict = v
	now := time.Now()
	for i, pod := range v.pods {
		if last, known := o.counts[pod.UID]; known && restartsOf(pod) > last {
			o.restarts[pod.UID] += restartsOf(pod) - last
			o.restarted, o.restartedAt, o.readySince = &v.pods[i], now, time.Time{}
		}
		o.counts[pod.UID] = restartsOf(pod)
	}
	if v.cause != "" {
		o.readySince = time.Time{}
	} else if o.readySince.IsZero() {
		o.readySince = now
	}
	if v.cause == "" || !IsGate(o.Object) && !slices.ContainsFunc(v.pods, cannotPull) {
		o.stuckSince = time.Time{}
	} else if o.stuckSince.IsZero() {
		o.stuckSince = now
	}
}

func (o *watched) mostRestarts() (most int32) {
	for _, pod := range o.pods {
		most = max(most, o.restarts[pod.UID])
	}
	return most
}

func (o *watched) blame() int {
	switch {
	case o.cause == "" && o.restarted == nil:
		return 3
	case IsGate(o.Object):
		return 2
	case o.restarted == nil && o.stuckSince.IsZero():
		return 1
	default:
		return 0
	}
}

func (o *watched) trouble() string {
	switch {
	case o.cause != "":
		return o.cause
	case o.restarted != nil:
		return "pod " + placeOf(*o.restarted) + " has restarted"
	default:
		return "it is ready, and must stay so"
	}
}

// isThrough reports whether an object holds the wait up no longer.
func (w *wait) isThrough(o *watched) bool {
	switch {
	case o.finished:
		return true
	case o.cause == "" && (!hasPods(o.Object) || o.Action == Hook):
		o.finished = !IsGate(o.Object)
		return true
	case o.cause == "" && !w.joining && (len(o.pods) == 0 || time.Since(o.readySince) >= steadyFor):
		if o.caveat != "" && !o.warned {
			o.warned = true
			w.Warn(kubeobj.Describe(o.Object) + ": " + o.caveat)
		}
		return true
	case o.excused && (o.Action == Watch || time.Since(w.start) >= min(excusedFor, o.Timeout)):
		o.finished = true
		w.Warn(fmt.Sprintf("add-on %s: %s was not ready before this change, and is not now: %s", o.Addon, kubeobj.Describe(o.Object), o.trouble()))
		return true
	default:
		return false
	}
}

// reasonToGiveUp is empty while there is hope. A pod may crash for want of
// something that is still coming up, so it gets a try after that has.
func (w *wait) reasonToGiveUp(o *watched) string {
	isSettling := o.cause == "" && o.restarted == nil
	switch {
	case o.excused || isSettling:
		return ""
	case o.hopeless && !w.restoring && (!w.joining || kubeobj.KindOf(o.Object) != kubeobj.DeploymentKind): // A restore still sees the failed pods.
		return "has failed"
	case o.mostRestarts() >= mostRestarts && o.restartedAt.After(w.busy) && kubeobj.KindOf(o.Object) != kubeobj.JobKind:
		return "keeps crashing"
	case !o.stuckSince.IsZero() && min(time.Since(o.stuckSince), time.Since(w.busy)) >= stuckFor && !w.mayGetBackend(o):
		return "is not ready"
	case time.Since(w.start) >= o.Timeout:
		if o.Action == Hook {
			return "has not ended after " + o.Timeout.String()
		}
		return "is not ready after " + o.Timeout.String()
	default:
		return ""
	}
}

// mayGetBackend reports whether a gate's backend may be a workload that has not been given up yet.
func (w *wait) mayGetBackend(o *watched) bool {
	return IsGate(o.Object) && slices.ContainsFunc(w.watched, func(other *watched) bool {
		return hasPods(other.Object) && !other.finished && other.cause != ""
	})
}
