// Package rollout gives nodes their orders and waits for the answers: through
// the Kubernetes API, and by a direct line where that does not get through.
package rollout

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	core "k8s.io/api/core/v1"

	"slipway/internal/kube"
	"slipway/internal/node/kubenode"
	"slipway/internal/node/protocol"
	"slipway/internal/sys/retry"
)

// Line reaches one node without the API.
type Line interface {
	Submit(ctx context.Context) error
	// Follow tells each new report, and returns after a final one.
	Follow(ctx context.Context, tell func(protocol.Report)) error
}

// Errand is one order for one node.
type Errand struct {
	Node  string
	Order protocol.Order
	Line  Line
	// Direct is for a node that the API cannot steer, such as a new one.
	Direct bool
	// Blinding is for an order that may take the API away for a while.
	Blinding bool
	Progress func(message string)
}

// Board follows the reports of all nodes over one watch.
type Board struct {
	// AckTimeout is how long a node may take to notice an order in the API;
	// LostTimeout, how long it may be out of all reach, as in a reboot.
	AckTimeout, LostTimeout time.Duration

	client    *kube.Client
	mu        sync.Mutex
	listeners map[string]func(protocol.Report)
}

// Watch returns a board that is kept up to date until ctx ends.
func Watch(ctx context.Context, client *kube.Client) *Board {
	b := &Board{AckTimeout: 4 * time.Second, LostTimeout: 10 * time.Minute, client: client, listeners: map[string]func(protocol.Report){}}
	go kube.Follow(ctx, client.Core.Nodes(), "", func(all map[string]*core.Node, changed *core.Node) {
		b.mu.Lock()
		defer b.mu.Unlock()
		if changed != nil {
			all = map[string]*core.Node{changed.Name: changed}
		}
		for name, node := range all {
			if listener := b.listeners[name]; listener != nil {
				listener(kubenode.Annotation[protocol.Report](node, protocol.ReportAnnotation))
			}
		}
	})
	return b
}

func (b *Board) listen(node string, listener func(protocol.Report)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.listeners[node] = listener
	if listener == nil {
		delete(b.listeners, node)
	}
}

// Deliver returns the node's final report on the order.
func (b *Board) Deliver(ctx context.Context, errand Errand) (protocol.Report, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	w := &wait{Errand: errand, final: make(chan protocol.Report, 1)}
	b.listen(errand.Node, w.hear)
	defer b.listen(errand.Node, nil)
	direct := errand.Direct || b.Post(ctx, errand.Node, errand.Order) != nil
	if direct {
		if err := errand.Line.Submit(ctx); err != nil {
			return protocol.Report{}, err
		}
	}
	go func() { cancel(b.keepInTouch(ctx, w, direct)) }()
	select {
	case report := <-w.final:
		return report, nil
	case <-ctx.Done():
		return protocol.Report{}, context.Cause(ctx)
	}
}

// Post leaves an order on a node's Node, where it waits for a node that is away.
func (b *Board) Post(ctx context.Context, node string, order protocol.Order) error {
	ctx, cancel := context.WithTimeout(ctx, b.AckTimeout)
	defer cancel()
	return b.client.Annotate(ctx, node, protocol.OrderAnnotation, order)
}

// keepInTouch opens the direct line once the API has been silent for a while.
func (b *Board) keepInTouch(ctx context.Context, w *wait, submitted bool) error {
	for silence := time.Duration(0); !submitted && !w.Blinding && silence < b.AckTimeout; silence = time.Since(w.lastHeard()) {
		if !retry.Sleep(ctx, b.AckTimeout-silence) {
			return ctx.Err()
		}
	}
	go func() {
		for delay := time.Duration(0); !submitted && w.lastHeard().IsZero(); delay = b.AckTimeout {
			if w.Blinding {
				delay = b.AckTimeout
			}
			submitted = !retry.Sleep(ctx, delay) || !w.lastHeard().IsZero() || w.Line.Submit(ctx) == nil
		}
	}()
	for lostSince := time.Now(); ; {
		began := time.Now()
		err := w.Line.Follow(ctx, w.hear)
		if err == nil || time.Since(began) > time.Minute || w.lastHeard().After(lostSince) {
			lostSince = time.Now()
		}
		if time.Since(lostSince) > b.LostTimeout {
			return fmt.Errorf("out of reach for %s; it finishes or reverts the change by itself: %w", b.LostTimeout, err)
		}
		if !retry.Sleep(ctx, 500*time.Millisecond) {
			return ctx.Err()
		}
	}
}

// wait gathers what is heard of one errand, by either way.
type wait struct {
	Errand
	final chan protocol.Report

	mu    sync.Mutex
	heard time.Time
	told  []string
}

func (w *wait) hear(report protocol.Report) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case report.Sequence < w.Order.Sequence:
	case report.Phase.IsFinal() || report.Sequence > w.Order.Sequence:
		if report.Sequence > w.Order.Sequence {
			report = protocol.Report{Phase: protocol.Failed, Message: "another apply gave the node a later order"}
		}
		select {
		case w.final <- report:
		default:
		}
	case !slices.Contains(w.told, report.Message):
		w.heard, w.told = time.Now(), append(w.told, report.Message)
		w.Progress(report.Message)
	}
}

func (w *wait) lastHeard() time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.heard
}
