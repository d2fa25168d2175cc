// Package agent is the node's side of Slipway: a service that takes orders and
// carries them out with the engine, and the commands that the CLI runs on a node.
package agent

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"runtime/debug"
	"sync/atomic"
	"time"

	"slipway/internal/agent/cri"
	"slipway/internal/agent/engine"
	"slipway/internal/agent/health"
	"slipway/internal/agent/host"
	"slipway/internal/agent/network"
	"slipway/internal/kube"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/node/stored"
	"slipway/internal/node/systemd"
	"slipway/internal/sys/retry"
)

// Agent works on the node that it runs on.
type Agent struct {
	machine *host.Machine
	health  health.Node
	engine  *engine.Engine
	link    *Link
	watcher *watcher
	// bootConfig is nil off EC2.
	bootConfig *bootConfig
	// revision is what the background work follows: the one in force, or on a
	// new node the first one.
	revision            atomic.Pointer[revision.Revision]
	changing, rebooting atomic.Bool
}

// ErrNotEnrolled says that the machine belongs to no cluster.
var ErrNotEnrolled = errors.New("this machine is not a Slipway node")

// Open returns the agent of this node.
func Open() (*Agent, error) {
	var identity protocol.Identity
	if found, err := readJSON(paths.Identity, &identity); err != nil {
		return nil, err
	} else if !found {
		return nil, ErrNotEnrolled
	}
	if err := stored.CheckFormat(paths.Identity, identity.Format, revision.Format); err != nil {
		return nil, err
	}
	runtime, err := cri.New()
	if err != nil {
		return nil, err
	}
	bootConfig, err := readBootConfig()
	if err != nil {
		return nil, err
	}
	machine, services := &host.Machine{Identity: identity, Runtime: runtime, OnEC2: bootConfig != nil, NetworkRestored: make(chan struct{}, 1)}, &host.Systemd{}
	node := health.Node{Machine: machine, Systemd: services}
	judge := health.Judge{Probes: node.Probes, Census: node.Census, Settle: health.Settle, Interval: 100 * time.Millisecond}
	return &Agent{machine: machine, health: node, bootConfig: bootConfig,
		engine: &engine.Engine{Disk: engine.Root("/"), Services: services, Host: machine, Judge: judge, Progress: func(int64, string) {}}}, nil
}

const retryPause = 10 * time.Second

// Serve is the service's life.
func (a *Agent) Serve(ctx context.Context) error {
	client, err := kube.ForNode()
	if err != nil {
		return err
	}
	reportKey, err := ensureReportKey()
	if err != nil {
		return err
	}
	a.link = NewLink(client, a.machine.Identity.Name, a.machine.Identity.Pool, orderKey, reportKey)
	a.watcher, a.engine.Progress = newWatcher(a, client), a.progress
	if err := a.publish(); err != nil {
		return err
	}
	woken, err := listenForWake(ctx)
	if err != nil {
		return err
	}
	if err := a.updateOwnUnits(ctx); err != nil {
		log.Printf("updating the agent's own units: %v", err) // The old ones still run it.
	}
	if _, err := os.Stat(paths.KubeletGate); errors.Is(err, os.ErrNotExist) {
		if err := network.RemoveProxyRules(); err != nil {
			log.Printf("removing kube-proxy's rules of an earlier boot: %v", err)
		}
		if err := holdPodsAtBoot(); err != nil {
			return err
		}
	}
	raiseInotifyLimit(a.revision.Load())
	go a.beat(ctx)
	go sweepChecks(ctx)
	go a.link.Run(ctx)
	go a.watcher.run(ctx)
	a.startBackgroundWork(ctx, client)
	for booted := false; ctx.Err() == nil; {
		switch err := a.work(ctx, &booted); {
		case errors.Is(err, errUpgraded):
			log.Print(err)
			return nil
		case errors.Is(err, engine.ErrRebooting):
			a.rebooting.Store(true)
			retry.Sleep(ctx, 5*time.Minute)
			return nil // systemd starts the agent again, and that asks again.
		case err != nil:
			log.Print(err)
			booted = false
		default:
			_ = a.engine.Services.Run(ctx, engine.Stop, systemd.GuardTimer) // Left running, it finds nothing to do.
		}
		debug.FreeOSMemory() // An idle process would collect a change's garbage only minutes later.
		var again <-chan time.Time
		if !booted {
			again = time.After(retryPause)
		}
		select {
		case <-ctx.Done():
		case <-woken:
		case <-a.link.Arrived:
		case <-again:
		}
	}
	return nil
}

// work does all that is due: an interrupted change, the boot, and any order.
func (a *Agent) work(ctx context.Context, booted *bool) error {
	if err := errors.Join(a.engine.Resume(ctx), a.finishUpgrade(), a.publish()); err != nil {
		return err
	}
	if !*booted {
		*booted = a.boot(ctx)
	}
	for {
		delivery, err := a.nextDelivery()
		if err != nil || delivery == nil {
			return err
		}
		if err := errors.Join(a.obey(ctx, delivery), a.finishUpgrade(), a.publish()); err != nil {
			return err
		}
		*booted = a.boot(ctx)
		a.pruneStore(ctx)
	}
}

// boot reports whether this boot's work is done. An order cuts it short, as
// that may be what mends a boot that waits in vain.
func (a *Agent) boot(ctx context.Context) bool {
	var report protocol.Report
	_, _ = readJSON(bootReportPath, &report)
	if report.Phase == protocol.Done {
		return true
	}
	ctx, cancel := a.until(ctx, func(protocol.Order) bool { return true })
	defer cancel()
	if ledger, err := a.engine.Ledger(); err == nil && !ledger.Joined {
		return true // The first order does it all.
	}
	warnings, err := a.engine.Boot(ctx)
	if ctx.Err() != nil {
		return false
	}
	report = protocol.Report{Phase: protocol.Done, Warnings: warnings}
	if err != nil {
		log.Print(err)
		report = protocol.Report{Phase: protocol.Failed, Message: err.Error()}
	}
	return writeJSON(bootReportPath, report) == nil && err == nil
}

// until returns a context that ends when a fitting order is waiting.
func (a *Agent) until(ctx context.Context, fits func(protocol.Order) bool) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		for retry.Sleep(ctx, time.Second) {
			if delivery, _ := a.nextDelivery(); delivery != nil && fits(delivery.Order) {
				cancel()
			}
		}
	}()
	return ctx, cancel
}

// nextDelivery returns the newest order that has not been obeyed, if any.
func (a *Agent) nextDelivery() (*protocol.Delivery, error) {
	ledger, err := a.engine.Ledger()
	if err != nil {
		return nil, err
	}
	delivery, err := readInbox(ledger.Report.Sequence)
	if err != nil {
		return nil, err
	}
	// A restored etcd may hold orders for an earlier machine of this name.
	if order := a.link.Order(); order.Sequence > delivery.Order.Sequence && ledger.Joined {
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

func (a *Agent) obey(ctx context.Context, delivery *protocol.Delivery) (err error) {
	a.changing.Store(true)
	defer a.changing.Store(false)
	order := delivery.Order
	a.progress(order.Sequence, "got the order")
	if delivery.Revision == nil {
		if delivery.Revision, err = a.fetchRevision(ctx, order.Revision); err != nil {
			return a.engine.Refuse(ctx, order, err)
		}
	}
	if pool := delivery.Revision.Pool; pool != a.machine.Identity.Pool {
		return a.engine.Refuse(ctx, order, fmt.Errorf("the Revision is for pool %s, but this node is in %s", pool, a.machine.Identity.Pool))
	}
	if order.Agent != "" && order.Agent != installedAgent() {
		return a.upgrade(ctx, delivery)
	}
	if ledger, err := a.engine.Ledger(); err == nil && !ledger.Joined {
		return a.join(ctx, delivery)
	}
	a.startGuard(ctx)
	return a.engine.Apply(ctx, order, delivery.Revision)
}

// join gives way to an order for something else, since a first boot may wait
// for minutes on a control plane that the new order is about to mend.
func (a *Agent) join(ctx context.Context, delivery *protocol.Delivery) error {
	a.revision.Store(delivery.Revision)
	order := delivery.Order
	joining, cancel := a.until(ctx, func(next protocol.Order) bool { return next.Revision != order.Revision || next.Agent != order.Agent })
	defer cancel()
	err := a.engine.Apply(joining, order, delivery.Revision)
	if err != nil && joining.Err() != nil {
		return a.engine.Resume(ctx)
	}
	return err
}

func (a *Agent) progress(sequence int64, message string) {
	log.Print(message)
	if sequence == 0 {
		return
	}
	report := protocol.Report{Sequence: sequence, Phase: protocol.Working, Message: message}
	_ = writeJSON(progressPath, report) // Progress is a courtesy.
	a.link.Publish(report)
}

// publish makes the ledger's outcome known, to the API and to the background work.
func (a *Agent) publish() error {
	ledger, err := a.engine.Ledger()
	if err != nil {
		return err
	}
	a.revision.Store(ledger.Current)
	a.link.Publish(ledger.Report)
	a.watcher.hear(ledger.Report)
	return nil
}
