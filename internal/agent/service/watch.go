package service

import (
	"context"
	"errors"
	"log"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"slipway/internal/agent"
	"slipway/internal/agent/link"
	"slipway/internal/agent/monitor"
	"slipway/internal/kube"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/sys/nudge"
)

const (
	lookInterval = 15 * time.Second
	// eventLifetime is the API server's default. An older Event would pass for news.
	eventLifetime = time.Hour
	mostUnsent    = 20
)

// watcher keeps the node's conditions, Summary, Events and metrics up to date.
type watcher struct {
	node   *agent.Node
	link   *link.Link
	client *kube.Client
	due    nudge.Chan
	// server is nil while no metrics are served.
	server *http.Server

	mu   sync.Mutex
	seen protocol.Observation
	err  error
	// unsent waits for the API, which the change may have taken away. heard is the last sequence that got there.
	unsent []protocol.Report
	heard  int64
}

func newWatcher(node *agent.Node, link *link.Link, client *kube.Client) *watcher {
	return &watcher{node: node, link: link, client: client, due: nudge.New(), heard: -1}
}

// hear is given the ledger's report whenever that may have changed.
func (w *watcher) hear(report protocol.Report) {
	w.mu.Lock()
	defer w.mu.Unlock()
	// The first may have been announced before the agent's start. A sequence is the time of its order.
	isOld := w.heard < 0 && time.Since(time.UnixMicro(report.Sequence)) > eventLifetime
	if report.Sequence > w.heard && report.Phase.IsFinal() && !report.Declined && !isOld {
		w.unsent = append(w.unsent[max(len(w.unsent)-mostUnsent, 0):], report)
	}
	w.heard = report.Sequence
	w.due.Send()
}

func (w *watcher) run(ctx context.Context) {
	for complaint := ""; ctx.Err() == nil; {
		pause := lookInterval
		if err := w.round(ctx); err != nil {
			pause /= 3
			if err.Error() != complaint {
				complaint = err.Error()
				log.Printf("reporting how the node is: %v", err)
			}
		}
		select {
		case <-ctx.Done():
		case <-w.due:
		case <-time.After(pause):
		}
	}
}

func (w *watcher) round(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, lookInterval)
	defer cancel()
	seen, err := w.look(ctx)
	if err != nil || !seen.Facts.Joined {
		return err
	}
	return errors.Join(w.serveMetrics(ctx, seen), w.setConditions(ctx, seen), w.summarize(ctx, seen), w.sendEvents(ctx))
}

func (w *watcher) look(ctx context.Context) (protocol.Observation, error) {
	seen, err := w.node.Observe(ctx)
	w.mu.Lock()
	defer w.mu.Unlock()
	// In a change, and while a boot brings the units up, all that differs would pass for drift.
	if err == nil && (seen.Report.Phase == protocol.Working || !seen.Boot.Phase.IsFinal()) {
		seen.Facts.Edited, seen.Facts.Drifted, seen.Facts.Sysctls = w.seen.Facts.Edited, w.seen.Facts.Drifted, w.seen.Facts.Sysctls
		seen.FailedUnits = w.seen.FailedUnits
	}
	w.seen, w.err = seen, err
	return seen, err
}

func (w *watcher) lastLook() (protocol.Observation, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.seen, w.err
}

func (w *watcher) setConditions(ctx context.Context, seen protocol.Observation) error {
	node := w.link.Node()
	if node == nil {
		return nil
	}
	changed := monitor.Conditions(seen, node.Status.Conditions, time.Now())
	if changed == nil {
		return nil
	}
	return w.client.SetConditions(ctx, node.Name, changed)
}

// summarize lets a plan pass this worker over. It always asks the control plane, and a node that is in a change.
func (w *watcher) summarize(ctx context.Context, seen protocol.Observation) error {
	node := w.link.Node()
	if node == nil || seen.Identity.Pool == revision.ControlPlanePool || !seen.Report.Phase.IsFinal() {
		return nil
	}
	summary := seen.Summarize(time.Now())
	if !summary.Supersedes(kubeobj.Annotation[protocol.Summary](node, protocol.SummaryAnnotation)) {
		return nil
	}
	return w.client.Annotate(ctx, node.Name, protocol.SummaryAnnotation, summary)
}

func (w *watcher) sendEvents(ctx context.Context) error {
	w.mu.Lock()
	unsent := w.unsent
	w.mu.Unlock()
	for _, report := range unsent {
		if err := w.client.Announce(ctx, monitor.EventOf(w.node.Identity.Name, report)); err != nil {
			return err
		}
		w.mu.Lock()
		w.unsent = slices.DeleteFunc(slices.Clone(w.unsent), func(other protocol.Report) bool { return other.Sequence <= report.Sequence })
		w.mu.Unlock()
	}
	return nil
}

// serveMetrics starts, moves or stops the server, as the Revision has it.
func (w *watcher) serveMetrics(ctx context.Context, seen protocol.Observation) error {
	address := ""
	if file, isWanted := seen.Revision.File(paths.MetricsPort); isWanted {
		address = net.JoinHostPort(seen.Identity.Address, strings.TrimSpace(string(file.Content)))
	}
	if w.server != nil && w.server.Addr != address {
		_ = w.server.Close() // It only fails for a listener that is closed.
		w.server = nil
	}
	if w.server != nil || address == "" {
		return nil
	}
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", address)
	if err != nil {
		return err
	}
	server := &http.Server{Addr: address, Handler: monitor.Handler(w.lastLook), ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second,
		IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 16 << 10}
	// Whoever can reach the node must not use up the agent's files.
	go func() { _ = server.Serve(netutil.LimitListener(listener, 32)) }()
	w.server = server
	return nil
}
