package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"slipway/internal/compile"
	"slipway/internal/plan"
	"slipway/internal/revision"
	"slipway/internal/rollout"
)

// nextSequence follows the clock, so that it is above any order that waits
// unseen in the API, and never goes back if the clock does.
func (n *node) nextSequence() int64 {
	n.seen.Report.Sequence = max(time.Now().UnixMilli(), n.seen.Report.Sequence+1)
	return n.seen.Report.Sequence
}

// order has a node go to a Revision. With no payload, it must be the node's previous one.
func (r *run) order(ctx context.Context, n *node, order revision.Order, payload *revision.Revision, direct bool) (revision.Report, error) {
	order.Sequence = n.nextSequence()
	r.reporter.Progress(n.Name, "sending the order")
	return r.board.Deliver(ctx, rollout.Errand{
		Node: n.Name, Order: order, Line: line{r.Cluster, n.Machine, revision.Delivery{Order: order, Revision: payload}},
		Direct: direct, Blinding: n.isControlPlane(), Progress: func(message string) { r.reporter.Progress(n.Name, message) },
	})
}

// judge turns the outcome of an order into an error, unless it is good.
func (r *run) judge(n *node, began time.Time, report revision.Report, err error) error {
	for _, warning := range report.Warnings {
		r.reporter.Warn(n.Name + ": " + warning)
	}
	switch {
	case report.Phase == revision.Reverted || report.Phase == revision.Failed:
		return r.failure(n, string(report.Phase), began, errors.New(report.Message))
	case err != nil:
		return r.failure(n, "failed", began, err)
	default:
		return nil
	}
}

func (r *run) failure(n *node, outcome string, began time.Time, cause error) error {
	r.reporter.Done(n.Name, "")
	if errors.Is(cause, context.Canceled) {
		return cause
	}
	return fmt.Errorf("x %s %s after %s: %s", n.Name, outcome, since(began), strings.ReplaceAll(cause.Error(), "\n", "\n  "))
}

func since(began time.Time) string {
	elapsed := time.Since(began)
	if elapsed < 10*time.Second {
		return elapsed.Round(100 * time.Millisecond).String()
	}
	return elapsed.Round(time.Second).String()
}

// visit is what came of changing one node in this apply.
type visit struct {
	inPlace
	changed, unhealthy bool
}

func (r *run) visit(part inPlace) *visit {
	r.mu.Lock()
	defer r.mu.Unlock()
	v := &visit{inPlace: part}
	r.journey = append(r.journey, v)
	return v
}

// isOneWay reports whether going back would do more harm than staying.
func (r *run) isOneWay(v *visit) bool {
	return v.seen.Revision.Kubernetes != r.target.Kubernetes.String() || slices.ContainsFunc(v.change.Files, func(f revision.FileChange) bool {
		return f.New != nil && f.New.OneWay != "" && (f.Old == nil || f.Old.Identity() != f.New.Identity())
	})
}

// takeBack returns the nodes that this apply has changed to their old Revision,
// the last first. Its error is the rest of the message for the user.
func (r *run) takeBack(ctx context.Context) error {
	var troubles []error
	var returned, kept []string
	for _, v := range slices.Backward(r.journey) {
		switch {
		case !v.changed:
		case r.isOneWay(v):
			kept = append(kept, v.Name)
		default:
			if err := r.returnNode(ctx, v); err != nil {
				troubles, v.unhealthy = append(troubles, err), true
			} else {
				returned = append(returned, v.Name)
			}
		}
	}
	var sentences []string
	if returned != nil {
		sentences = append(sentences, fmt.Sprintf("%s that had the change went back: %s.", plan.Count(len(returned), "node"), strings.Join(returned, ", ")))
	}
	if kept != nil {
		sentences = append(sentences, fmt.Sprintf("The change is one-way, so it stays on %s; mend the spec and apply again.", strings.Join(slices.Compact(slices.Sorted(slices.Values(kept))), ", ")))
	}
	if slices.ContainsFunc(r.journey, func(v *visit) bool { return v.unhealthy }) {
		sentences = append(sentences, "The cluster needs a look; see slipway status and slipway logs.")
	} else if r.observed.apiDown == nil {
		sentences = append(sentences, "The cluster is healthy.")
	}
	return errors.Join(append(troubles, errors.New("  "+strings.Join(sentences, " ")))...)
}

func (r *run) returnNode(ctx context.Context, v *visit) error {
	began := time.Now()
	if v.drain {
		if err := r.drain(ctx, v.node, compile.DefaultDrainTimeout); err != nil {
			return r.failure(v.node, "kept the change", began, err)
		}
	}
	report, err := r.order(ctx, v.node, revision.Order{Revision: v.seen.Revision.ID}, nil, false)
	if err == nil && v.drain {
		err = r.uncordon(ctx, v.node)
	}
	if err := r.judge(v.node, began, report, err); err != nil {
		return err
	}
	r.reporter.Done(v.Name, "went back in "+since(began))
	return nil
}

// leaveOrders lets nodes that are away catch up by themselves when they return.
func (r *run) leaveOrders(ctx context.Context) error {
	var troubles []error
	for _, away := range r.Unreachable {
		n := r.observed.find(away.Node)
		outlook := "It takes the change when it returns."
		if n.object == nil || r.board.Post(ctx, n.Name, revision.Order{Sequence: n.nextSequence(), Revision: r.target.Pool(n.Pool).Revision.ID}) != nil {
			outlook = "Apply again when it is back."
		}
		troubles = append(troubles, fmt.Errorf("x %s is unreachable: %s\n  %s If it is gone for good, run slipway node replace %[1]s --force.", n.Name, away.Cause, outlook)) //nolint:staticcheck,revive // Sentences for the user.
	}
	return errors.Join(troubles...)
}
