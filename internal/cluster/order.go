package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"slipway/internal/cluster/rollout"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
)

// nextSequence follows the clock, so that it is above any order that waits
// unseen in the API, and never goes back if the clock does.
func (n *node) nextSequence() int64 {
	n.seen.Report.Sequence = max(time.Now().UnixMilli(), n.seen.Report.Sequence+1)
	return n.seen.Report.Sequence
}

// order has a node go to a Revision. With no payload, it must be the node's previous one.
func (r *run) order(ctx context.Context, n *node, order protocol.Order, payload *revision.Revision, direct bool) (protocol.Report, error) {
	order.Sequence, order.Skip = n.nextSequence(), r.Skip
	r.reporter.Progress(n.Name, "sending the order")
	return r.board.Deliver(ctx, rollout.Errand{
		Node: n.Name, Order: order, Line: line{r.Cluster, n.Machine, protocol.Delivery{Order: order, Revision: payload}},
		Direct: direct, Blinding: n.isControlPlane(), Progress: func(message string) { r.reporter.Progress(n.Name, message) },
	})
}

// judge turns the outcome of an order into an error, unless it is good.
func (r *run) judge(n *node, began time.Time, report protocol.Report, err error) error {
	for _, warning := range report.Warnings {
		r.reporter.Warn(n.Name + ": " + warning)
	}
	switch {
	case report.Phase == protocol.Reverted || report.Phase == protocol.Failed:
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
	return fmt.Errorf("x %s %s after %s: %s", n.Name, outcome, since(began), indented(cause.Error()))
}

func indented(text string) string { return strings.ReplaceAll(text, "\n", "\n  ") }

func since(began time.Time) string {
	elapsed := time.Since(began)
	if elapsed < 10*time.Second {
		return elapsed.Round(100 * time.Millisecond).String()
	}
	return elapsed.Round(time.Second).String()
}
