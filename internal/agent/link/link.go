// Package link is a node's part in a rollout through the API.
package link

import (
	"context"
	"fmt"
	"log"
	"sync"
	"time"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/kube"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/sys/nudge"
	"slipway/internal/sys/retry"
)

// Link watches a node's own Node for orders, and writes its reports there.
type Link struct {
	// Arrived is signalled when there is a new order.
	Arrived nudge.Chan

	client     *kube.Client
	node, pool string
	key        func() protocol.PublicKey
	reportKey  protocol.SigningKey
	unsent     nudge.Chan

	mu     sync.Mutex
	order  protocol.Order
	report protocol.Report
	// ignored is the last order that did not verify, so that it is logged once.
	ignored string
	// object is the Node; nil while there is none.
	object *core.Node
	// underWay is the hash of a report that was written, until the watch shows it.
	underWay string
}

// New returns the link of one node, which takes only what verifies with key, and signs its answers with reportKey.
func New(client *kube.Client, node, pool string, key func() protocol.PublicKey, reportKey protocol.SigningKey) *Link {
	return &Link{Arrived: nudge.New(), client: client, node: node, pool: pool, key: key, reportKey: reportKey, unsent: nudge.New()}
}

// Run keeps the link up until ctx ends.
func (l *Link) Run(ctx context.Context) {
	failed := func(err error) { log.Printf("watching the Node: %v", err) }
	go kube.Follow(ctx, l.client.Core.Nodes(), l.node, failed, func(nodes map[string]*core.Node, changed *core.Node) {
		l.see(nodes[l.node], changed == nil)
	})
	// Progress that comes faster than this is summed up by its latest message.
	const shortestGap = 100 * time.Millisecond
	for {
		select {
		case <-ctx.Done():
			return
		case <-l.unsent:
		}
		if err := l.send(ctx); err != nil {
			retry.Sleep(ctx, time.Second)
			l.unsent.Send()
		}
		retry.Sleep(ctx, shortestGap)
	}
}

func (l *Link) see(node *core.Node, listed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.object = node
	if listed || node == nil || l.published() == l.underWay {
		l.underWay = ""
	}
	if node == nil {
		return
	}
	l.unsent.Send()
	l.readOrder(node.Annotations)
}

// published returns the hash of the report that the Node has.
func (l *Link) published() string {
	return revision.Hash(l.reportKey.Public().VerifyReport(l.node, l.object.Annotations))
}

// readOrder does not answer a forged order: an answer would use its sequence number up.
func (l *Link) readOrder(annotations map[string]string) {
	text := annotations[protocol.OrderAnnotation]
	if text == "" {
		return
	}
	switch order, err := l.key().VerifyOrder(l.node, annotations); {
	case err != nil && text != l.ignored:
		l.ignored = text
		log.Printf("ignoring the order on the Node: %v", err)
	case err == nil && order.Sequence > l.order.Sequence:
		l.order = order
		l.Arrived.Send()
	}
}

func (l *Link) send(ctx context.Context) error {
	l.mu.Lock()
	report, hash := l.report, revision.Hash(l.report)
	// A watch that is behind means a busy server, which a second write would only make busier.
	due := l.object != nil && report.Sequence != 0 && hash != l.published() && hash != l.underWay
	if due {
		l.underWay = hash
	}
	l.mu.Unlock()
	if !due {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	err := l.client.SetAnnotations(ctx, l.node, l.reportKey.SignReport(l.node, report))
	if err != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.underWay = ""
	}
	return err
}

// Order returns the last order seen.
func (l *Link) Order() protocol.Order {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.order
}

// Node returns the Node as it was last seen, only to be read; nil if there is none.
func (l *Link) Node() *core.Node {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.object
}

// Publish has a report written as soon as the API takes it.
func (l *Link) Publish(report protocol.Report) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if report.Sequence >= l.report.Sequence {
		l.report = report
		l.unsent.Send()
	}
}

// Fetch reads a Revision of the node's pool.
func (l *Link) Fetch(ctx context.Context, id string) (r *revision.Revision, err error) {
	err = retry.For(ctx, 30*time.Second, 500*time.Millisecond, func(ctx context.Context) error {
		secret, err := l.client.Core.Secrets(protocol.Namespace).Get(ctx, protocol.PayloadName(l.pool, id), meta.GetOptions{})
		if err != nil {
			return fmt.Errorf("cannot fetch the Revision: %w", err)
		}
		r, err = l.key().VerifyPayload(id, secret.Data)
		return retry.Final(err)
	})
	return r, err
}
