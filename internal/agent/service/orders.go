package service

import (
	"context"
	"fmt"
	"log"
	"time"

	"slipway/internal/agent/engine"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/node/systemd"
	"slipway/internal/sys/retry"
)

// until returns a context that ends when a fitting order is waiting.
func (s *service) until(ctx context.Context, fits func(protocol.Order) bool) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		for retry.Sleep(ctx, time.Second) {
			if delivery, _ := s.nextDelivery(); delivery != nil && fits(delivery.Order) {
				cancel()
			}
		}
	}()
	return ctx, cancel
}

// nextDelivery returns the newest order that has not been obeyed, if any.
func (s *service) nextDelivery() (*protocol.Delivery, error) {
	ledger, err := s.Engine.Ledger()
	if err != nil {
		return nil, err
	}
	delivery, err := s.Root.ReadInbox(ledger.Report.Sequence)
	if err != nil {
		return nil, err
	}
	// A restored etcd may hold orders for an earlier machine of this name.
	if order := s.link.Order(); order.Sequence > delivery.Order.Sequence && ledger.Joined {
		delivery = protocol.Delivery{Order: order}
	}
	if delivery.Order.Sequence <= ledger.Report.Sequence {
		return nil, nil
	}
	for _, known := range []*revision.Revision{ledger.Current, ledger.Previous} {
		if delivery.Revision == nil && known != nil && known.ID == delivery.Order.Revision {
			delivery.Revision = known
		}
	}
	return &delivery, nil
}

func (s *service) obey(ctx context.Context, delivery *protocol.Delivery) (err error) {
	s.changing.Store(true)
	defer s.changing.Store(false)
	order := delivery.Order
	s.progress(order.Sequence, "got the order")
	if delivery.Revision == nil {
		if delivery.Revision, err = s.fetchRevision(ctx, order.Revision); err != nil {
			return s.Engine.Refuse(ctx, order, err)
		}
	}
	if pool := delivery.Revision.Pool; pool != s.Identity.Pool {
		return s.Engine.Refuse(ctx, order, fmt.Errorf("the Revision is for pool %s, but this node is in %s", pool, s.Identity.Pool))
	}
	if order.Agent != "" && order.Agent != s.Store.InstalledAgent() {
		return s.upgrade(ctx, delivery)
	}
	if ledger, err := s.Engine.Ledger(); err == nil && !ledger.Joined {
		return s.join(ctx, delivery)
	}
	// A node on which the guard does not start must still take the change that mends that.
	if err := s.Engine.Services.Run(ctx, engine.Start, systemd.GuardTimer); err != nil {
		log.Printf("the change goes unguarded: %v", err)
	}
	return s.Engine.Apply(ctx, order, delivery.Revision)
}

func (s *service) fetchRevision(ctx context.Context, id string) (*revision.Revision, error) {
	if s.Cloud != nil {
		return s.Cloud.Revision(ctx, id)
	}
	return s.link.Fetch(ctx, id)
}

// join gives way to an order for something else, since a first boot may wait
// for minutes on a control plane that the new order is about to mend.
func (s *service) join(ctx context.Context, delivery *protocol.Delivery) error {
	s.revision.Store(delivery.Revision)
	order := delivery.Order
	joining, cancel := s.until(ctx, func(next protocol.Order) bool { return next.Revision != order.Revision || next.Agent != order.Agent })
	defer cancel()
	err := s.Engine.Apply(joining, order, delivery.Revision)
	if err != nil && joining.Err() != nil {
		return s.Engine.Resume(ctx)
	}
	return err
}

func (s *service) progress(sequence int64, message string) {
	log.Print(message)
	if sequence == 0 {
		return
	}
	report := protocol.Report{Sequence: sequence, Phase: protocol.Working, Message: message}
	_ = s.Root.Progress().Write(report) // The order goes on without it.
	s.link.Publish(report)
}

// publish makes the ledger's outcome known, to the API and to the background work.
func (s *service) publish() error {
	ledger, err := s.Engine.Ledger()
	if err != nil {
		return err
	}
	s.revision.Store(ledger.Current)
	s.link.Publish(ledger.Report)
	s.watcher.hear(ledger.Report)
	return nil
}
