package apply

import (
	"context"
	"errors"
	"fmt"
	"time"

	"slipway/internal/cluster/agentclient"
	"slipway/internal/cluster/plan"
	"slipway/internal/cluster/rollout"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/sys/text"
)

// channel implements rollout.Channel.
type channel struct {
	agent    agentclient.Agent
	delivery protocol.Delivery
}

func (c channel) Submit(ctx context.Context) error { return c.agent.Submit(ctx, c.delivery) }

func (c channel) Follow(ctx context.Context, tell func(protocol.Report)) error {
	return c.agent.Follow(ctx, c.delivery.Order.Sequence, tell)
}

// delivery is an order, and how it gets to its node.
type delivery struct {
	order protocol.Order
	// payload may be nil if the order is for the node's present Revision, or its previous one.
	payload *revision.Revision
	// direct hands the order over on the machine, and does not try the API first.
	direct bool
}

// deliver numbers an order, and returns the node's final report on it.
func (r *run) deliver(ctx context.Context, name string, d delivery) (protocol.Report, error) {
	n := r.nodes.get(name)
	d.order.Sequence, d.order.Skip = r.sequence.Add(1), r.Skip
	r.Progress(name, "sending the order")
	return r.dispatcher.Deliver(ctx, rollout.Request{
		Node:          name,
		Order:         d.order,
		Channel:       channel{r.Agent(n.Machine), protocol.Delivery{Order: d.order, Revision: d.payload}},
		ReportKey:     n.Seen.ReportKey,
		Direct:        d.direct,
		InterruptsAPI: n.IsControlPlane(),
		Progress:      func(message string) { r.Progress(name, message) },
	})
}

// judge turns the outcome of an order into an error, unless it is good.
func (r *run) judge(name string, began time.Time, report protocol.Report, err error) error {
	for _, warning := range report.Warnings {
		r.Warn(name + ": " + warning)
	}
	switch {
	case report.Phase == protocol.Reverted || report.Phase == protocol.Failed:
		return r.failure(name, string(report.Phase), began, errors.New(report.Message))
	case err != nil:
		return r.failure(name, "failed", began, err)
	default:
		return nil
	}
}

func (r *run) failure(name, outcome string, began time.Time, cause error) error {
	r.Done(name, "")
	if errors.Is(cause, context.Canceled) {
		return cause
	}
	return fmt.Errorf("x %s %s after %s: %s", name, outcome, text.Since(began), text.Indent(cause.Error()))
}

func (r *run) leaveOrders(ctx context.Context, work plan.LeaveOrders) error {
	for _, name := range work.Nodes {
		order := protocol.Order{Sequence: r.sequence.Add(1), Revision: work.Revision, Skip: r.Skip, Limit: work.Limit}
		err := r.dispatcher.Post(ctx, name, order)
		r.nodes.update(name, func(n *node) { n.hasOrder = err == nil }) // reportUnreachable says what follows.
	}
	return ctx.Err()
}

func (r *run) reportUnreachable(work plan.ReportUnreachable) error {
	var troubles []error
	for _, away := range work.Nodes {
		if work.Warns {
			r.warnIfAway(away)
			continue
		}
		outlook := "run the command again when it is back"
		if r.nodes.get(away.Node).hasOrder {
			outlook = "it takes the change when it returns, unless that needs a drain"
		}
		troubles = append(troubles, fmt.Errorf("x %s is unreachable: %s\n  %s; if it is gone for good, run slipway node replace %[1]s --force",
			away.Node, away.Cause, outlook))
	}
	return errors.Join(troubles...)
}

func (r *run) warnIfAway(away plan.Unreachable) {
	if r.nodes.get(away.Node).IsSilent() {
		r.Warn(fmt.Sprintf("%s is unreachable, and was not checked: %s; run slipway apply when it is back", away.Node, away.Cause))
		r.needsLook.Store(true)
	}
}
