package agent

import (
	"context"
	"errors"
	"time"

	"slipway/internal/agent/wake"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/node/stored"
	"slipway/internal/sys/retry"
)

// Submit hands the service an order without the API.
func (n *Node) Submit(ctx context.Context, delivery protocol.Delivery) error {
	if delivery.Revision != nil {
		if err := stored.CheckFormat("the Revision", delivery.Revision.Format, revision.Format); err != nil {
			return err
		}
	}
	if err := n.Root.PutInInbox(delivery); err != nil {
		return err
	}
	wake.Service(ctx, n.Root)
	return nil
}

// Report returns the answer to the latest order that the node knows of.
func (n *Node) Report() (protocol.Report, error) {
	ledger, err := n.Engine.Ledger()
	if err != nil {
		return protocol.Report{}, err
	}
	if progress := n.Root.Progress().Value(); progress.Sequence > ledger.Report.Sequence {
		return progress, nil
	}
	if inbox, _ := n.Root.ReadInbox(ledger.Report.Sequence); inbox.Order.Sequence > ledger.Report.Sequence {
		return protocol.Report{Sequence: inbox.Order.Sequence, Phase: protocol.Working, Message: protocol.NotPickedUp}, nil
	}
	return ledger.Report, nil
}

// Follow tells each new report, until an order has its final one.
func (n *Node) Follow(ctx context.Context, sequence int64, tell func(protocol.Report) error) error {
	const longestOutage = 30 * time.Second
	var told string
	for lastSeen := time.Now(); ; {
		if wake.IsListening(ctx, n.Root) {
			lastSeen = time.Now()
		} else if time.Since(lastSeen) > longestOutage {
			return errors.New("the agent's service does not stay up; see slipway logs")
		}
		report, err := n.Report()
		if err != nil {
			return err
		}
		if digest := revision.Hash(report); digest != told {
			told = digest
			if err := tell(report); err != nil || (report.Sequence >= sequence && report.Phase.IsFinal()) {
				return err
			}
		}
		if !retry.Sleep(ctx, 100*time.Millisecond) {
			return ctx.Err()
		}
	}
}
