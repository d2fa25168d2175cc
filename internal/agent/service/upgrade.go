package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"slipway/internal/agent"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/sys/process"
)

// errUpgraded ends the service, so that systemd starts the binary now linked.
var errUpgraded = errors.New("the agent was exchanged")

// upgrade leaves the order to the agent that it names.
func (s *service) upgrade(ctx context.Context, delivery *protocol.Delivery) error {
	order := delivery.Order
	if err := s.Store.VerifyAgent(order.Agent); err != nil {
		return s.Engine.Refuse(ctx, order, err)
	}
	if _, err := process.Output(ctx, paths.AgentBinaryPath(order.Agent), protocol.NumberFlag, protocol.CommandProtocol); err != nil {
		return s.Engine.Refuse(ctx, order, fmt.Errorf("the new agent does not run on this node: %w", err))
	}
	s.progress(order.Sequence, "upgrading the agent")
	if err := s.Root.PutInInbox(*delivery); err != nil {
		return s.Engine.Refuse(ctx, order, err)
	}
	if err := s.Store.BeginUpgrade(order); err != nil {
		return s.Engine.Refuse(ctx, order, err)
	}
	return errUpgraded
}

// finishUpgrade keeps the new agent if its order went well, and else gives way to the old.
func (s *service) finishUpgrade() error {
	pending, found, err := s.Store.PendingUpgrade().Read()
	if err != nil || !found {
		return err
	}
	ledger, err := s.Engine.Ledger()
	if err != nil || ledger.Report.Sequence < pending.Order.Sequence {
		return err
	}
	if ledger.Report.Phase != protocol.Done {
		return cmp.Or(s.Store.UndoUpgrade(pending), errUpgraded)
	}
	return s.Store.KeepUpgrade(pending)
}

// Rescue runs before each start of the service. It takes back an agent that
// died on its first order, and the files of an interrupted change.
func Rescue(ctx context.Context, n *agent.Node) error {
	pending, found, err := n.Store.PendingUpgrade().Read()
	switch {
	case err != nil || !found:
	case pending.StartedIn != n.Machine.BootID():
		pending.StartedIn = n.Machine.BootID()
		err = n.Store.PendingUpgrade().Write(pending)
	default:
		err = errors.Join(n.Store.UndoUpgrade(pending), refuseUnbegun(ctx, n, pending.Order))
	}
	return errors.Join(err, n.Engine.RestoreFiles())
}

// refuseUnbegun answers an order, unless its journal or its report will.
func refuseUnbegun(ctx context.Context, n *agent.Node, order protocol.Order) error {
	if begun, err := n.Engine.HasBegun(order); err != nil || begun {
		return err
	}
	return n.Engine.Refuse(ctx, order, errors.New("the new agent stopped before it had done its work; see slipway logs"))
}
