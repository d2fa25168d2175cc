// Package rollout gives nodes their orders and waits for the answers: through
// the Kubernetes API, and on the machine itself where that does not get through.
package rollout

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	core "k8s.io/api/core/v1"

	"slipway/internal/kube"
	"slipway/internal/node/protocol"
	"slipway/internal/sys/retry"
)

// Channel reaches one node without the API.
type Channel interface {
	Submit(ctx context.Context) error
	// Follow tells each new report, and returns after a final one.
	Follow(ctx context.Context, tell func(protocol.Report)) error
}

// Request is one order for one node.
type Request struct {
	Node    string
	Order   protocol.Order
	Channel Channel
	// ReportKey verifies what the API says of the node. Without it, only the Channel is believed.
	ReportKey protocol.PublicKey
	// Direct is for a node that the API cannot steer, such as a new one.
	Direct bool
	// InterruptsAPI is for an order that may take the API away for a while.
	InterruptsAPI bool
	Progress      func(message string)
}

// Dispatcher follows the reports of all nodes over one watch.
type Dispatcher struct {
	// AckTimeout is how long a node may take to notice an order in the API;
	// LostTimeout, how long it may be out of all reach, as in a reboot.
	AckTimeout, LostTimeout time.Duration

	client    *kube.Client
	key       protocol.SigningKey
	mu        sync.Mutex
	listeners map[string]func(*core.Node)
}

// Watch returns a dispatcher that is kept up to date until ctx ends.
func Watch(ctx context.Context, client *kube.Client, key protocol.SigningKey) *Dispatcher {
	d := &Dispatcher{AckTimeout: 4 * time.Second, LostTimeout: 10 * time.Minute, client: client, key: key,
		listeners: map[string]func(*core.Node){}}
	ignore := func(error) {} // When the API is silent, each request follows its node through the channel.
	go kube.Follow(ctx, client.Core.Nodes(), "", ignore, func(all map[string]*core.Node, changed *core.Node) {
		d.mu.Lock()
		defer d.mu.Unlock()
		if changed != nil {
			all = map[string]*core.Node{changed.Name: changed}
		}
		for name, node := range all {
			if listener := d.listeners[name]; listener != nil {
				listener(node)
			}
		}
	})
	return d
}

func (d *Dispatcher) listen(node string, listener func(*core.Node)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.listeners[node] = listener
	if listener == nil {
		delete(d.listeners, node)
	}
}

// Deliver returns the node's final report on the order.
func (d *Dispatcher) Deliver(ctx context.Context, request Request) (protocol.Report, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	w := &wait{Request: request, final: make(chan protocol.Report, 1)}
	d.listen(request.Node, func(node *core.Node) { w.hear(request.ReportKey.VerifyReport(node.Name, node.Annotations)) })
	defer d.listen(request.Node, nil)
	direct := request.Direct || d.Post(ctx, request.Node, request.Order) != nil
	if direct {
		if err := request.Channel.Submit(ctx); err != nil {
			return protocol.Report{}, err
		}
	}
	go func() { cancel(d.followDirectly(ctx, w, direct)) }()
	select {
	case report := <-w.final:
		return report, nil
	case <-ctx.Done():
		return protocol.Report{}, context.Cause(ctx)
	}
}

// Post leaves an order on a node's Node, where it waits for a node that is away.
func (d *Dispatcher) Post(ctx context.Context, node string, order protocol.Order) error {
	ctx, cancel := context.WithTimeout(ctx, d.AckTimeout)
	defer cancel()
	return d.client.SetAnnotations(ctx, node, d.key.SignOrder(node, order))
}

// followDirectly opens the channel once the API has been silent for a while.
func (d *Dispatcher) followDirectly(ctx context.Context, w *wait, submitted bool) error {
	for silence := time.Duration(0); !submitted && !w.InterruptsAPI && w.ReportKey != nil && silence < d.AckTimeout; silence = time.Since(w.lastHeard()) {
		if !retry.Sleep(ctx, d.AckTimeout-silence) {
			return ctx.Err()
		}
	}
	go func() {
		for delay := time.Duration(0); !submitted && w.lastHeard().IsZero(); delay = d.AckTimeout {
			if w.InterruptsAPI {
				delay = d.AckTimeout
			}
			submitted = !retry.Sleep(ctx, delay) || !w.lastHeard().IsZero() || w.Channel.Submit(ctx) == nil
		}
	}()
	for lostSince := time.Now(); ; {
		began := time.Now()
		err := w.Channel.Follow(ctx, w.hear)
		if err == nil || time.Since(began) > time.Minute || w.lastHeard().After(lostSince) {
			lostSince = time.Now()
		}
		if time.Since(lostSince) > d.LostTimeout {
			return fmt.Errorf("out of reach for %s; it finishes or reverts the change by itself: %w", d.LostTimeout, err)
		}
		if !retry.Sleep(ctx, 500*time.Millisecond) {
			return ctx.Err()
		}
	}
}

// wait gathers what is heard of one request, by either way.
type wait struct {
	Request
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
