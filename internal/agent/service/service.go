// Package service is the agent's systemd service. It boots the node, carries out orders, and does the background work.
package service

import (
	"context"
	"errors"
	"log"
	"sync/atomic"
	"time"

	"slipway/internal/agent"
	"slipway/internal/agent/engine"
	"slipway/internal/agent/enrol"
	"slipway/internal/agent/guard"
	"slipway/internal/agent/host"
	"slipway/internal/agent/link"
	"slipway/internal/agent/netpolicy"
	"slipway/internal/agent/network"
	"slipway/internal/agent/wake"
	"slipway/internal/kube"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/node/systemd"
	"slipway/internal/sys/memory"
	"slipway/internal/sys/nudge"
	"slipway/internal/sys/retry"
)

type service struct {
	*agent.Node
	link    *link.Link
	watcher *watcher
	// revision is what the background work follows: the one in force, or on a new node the first one.
	revision            atomic.Pointer[revision.Revision]
	changing, rebooting atomic.Bool
}

const retryPause = 10 * time.Second

// Run returns when ctx ends, or when systemd is to start the service anew.
func Run(ctx context.Context, node *agent.Node) error {
	s, woken := &service{Node: node}, nudge.New()
	if err := s.start(ctx, woken); err != nil {
		return err
	}
	for booted := false; ctx.Err() == nil; {
		switch err := s.work(ctx, &booted); {
		case errors.Is(err, errUpgraded):
			log.Print(err)
			return nil
		case errors.Is(err, engine.ErrRebooting):
			s.rebooting.Store(true)
			retry.Sleep(ctx, 5*time.Minute)
			return nil // systemd starts the agent again, and that asks again.
		case err != nil:
			log.Print(err)
			booted = false
		default:
			_ = s.Engine.Services.Run(ctx, engine.Stop, systemd.GuardTimer) // Left running, it finds nothing to do.
		}
		memory.Trim()
		var again <-chan time.Time
		if !booted {
			again = time.After(retryPause)
		}
		select {
		case <-ctx.Done():
		case <-woken:
		case <-s.link.Arrived:
		case <-again:
		}
	}
	return nil
}

// start prepares the node, and starts all that runs beside the orders.
func (s *service) start(ctx context.Context, woken nudge.Chan) error {
	client, err := kube.ForNode()
	if err != nil {
		return err
	}
	reportKey, err := s.Root.EnsureReportKey()
	if err != nil {
		return err
	}
	s.link = link.New(client, s.Identity.Name, s.Identity.Pool, s.Root.OrderKey().Value, reportKey)
	s.watcher, s.Engine.Progress = newWatcher(s.Node, s.link, client), s.progress
	if err := s.publish(); err != nil {
		return err
	}
	if err := wake.Listen(ctx, s.Root, woken.Send); err != nil {
		return err
	}
	if err := s.updateOwnUnits(ctx); err != nil {
		log.Printf("updating the agent's own units: %v", err) // The old ones still run it.
	}
	if !s.Root.Has(paths.KubeletGate) {
		if err := network.RemoveProxyRules(); err != nil {
			log.Printf("removing kube-proxy's rules of an earlier boot: %v", err)
		}
		if err := netpolicy.HoldPodsAtBoot(s.Root); err != nil {
			return err
		}
	}
	raiseInotifyLimit(s.Root, s.revision.Load())
	// An agent that waits for a reboot stops beating, so that the guard notices one that hangs.
	go guard.Beat(ctx, s.Root, func() bool { return !s.rebooting.Load() })
	go sweepChecks(ctx)
	go s.link.Run(ctx)
	go s.watcher.run(ctx)
	s.startBackgroundWork(ctx, client)
	return nil
}

// updateOwnUnits writes the units that this agent wants, as the one before it may have had others.
func (s *service) updateOwnUnits(ctx context.Context) error {
	if changed, err := enrol.WriteUnits(s.Root); err != nil || !changed {
		return err
	}
	return s.Engine.Services.Reload(ctx)
}

// work does all that is due: an interrupted change, the boot, and any order.
func (s *service) work(ctx context.Context, booted *bool) error {
	if err := errors.Join(s.Engine.Resume(ctx), s.finishUpgrade(), s.publish()); err != nil {
		return err
	}
	if !*booted {
		*booted = s.boot(ctx)
	}
	for {
		delivery, err := s.nextDelivery()
		if err != nil || delivery == nil {
			return err
		}
		if err := errors.Join(s.obey(ctx, delivery), s.finishUpgrade(), s.publish()); err != nil {
			return err
		}
		*booted = s.boot(ctx)
		s.pruneStore(ctx)
	}
}

// boot reports whether this boot's work is done. An order cuts it short, as
// that may be what mends a boot that waits in vain.
func (s *service) boot(ctx context.Context) bool {
	if s.Root.BootReport().Value().Phase == protocol.Done {
		return true
	}
	ctx, cancel := s.until(ctx, func(protocol.Order) bool { return true })
	defer cancel()
	if ledger, err := s.Engine.Ledger(); err == nil && !ledger.Joined {
		return true // The first order does it all.
	}
	warnings, err := s.Engine.Boot(ctx)
	if ctx.Err() != nil {
		return false
	}
	report := protocol.Report{Phase: protocol.Done, Warnings: warnings}
	if err != nil {
		log.Print(err)
		report = protocol.Report{Phase: protocol.Failed, Message: err.Error()}
	}
	return s.Root.BootReport().Write(report) == nil && err == nil
}

func (s *service) pruneStore(ctx context.Context) {
	images, err := s.Store.Prune(s.revision.Load())
	if err != nil {
		log.Printf("removing old programs and images: %v", err)
	}
	for _, image := range images {
		_ = host.Unpin(ctx, image) // The node may never have imported it.
	}
}
