package main

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/agent/link"
	"slipway/internal/cluster/payload"
	"slipway/internal/cluster/rollout"
	"slipway/internal/kube"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
)

func (b *bench) rollouts(ctx context.Context) error {
	target, err := compileSpec(ctx, largeSpec(1))
	if err != nil {
		return err
	}
	for _, size := range []int{100, 1000} {
		if err := b.withAPIServer(ctx, fmt.Sprint("rollout-", size), func(ctx context.Context, server *apiServer) error {
			return b.rollout(ctx, server, size, target.Pools[1].Revision)
		}); err != nil {
			return err
		}
	}
	return nil
}

// orderKey signs as the CLI does, so that the cost of that is timed.
var orderKey = protocol.SigningKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))

func (b *bench) rollout(ctx context.Context, server *apiServer, size int, goal *revision.Revision) error {
	admin, err := server.client("admin", "system:masters")
	if err != nil {
		return err
	}
	memoryBefore := allocated()
	nodes, err := startMachines(ctx, server, admin, size, goal.Pool)
	if err != nil {
		return err
	}
	requestsBefore, began := server.requests.Load(), time.Now()
	if err := rollOut(ctx, admin, nodes, goal); err != nil {
		return err
	}
	prefix := fmt.Sprintf("%d agents' ", size)
	b.record(prefix+"time", time.Since(began).Seconds())
	b.record(prefix+"requests", float64(server.requests.Load()-requestsBefore))
	b.record(prefix+"memory", allocated()-memoryBefore)
	memory, err := server.peakMemory()
	if err == nil {
		b.record(prefix+"server", memory)
	}
	return err
}

// startMachines returns their names once each one's link has seen its Node.
func startMachines(ctx context.Context, server *apiServer, admin *kube.Client, size int, pool string) ([]string, error) {
	nodes := make([]string, size)
	var group errgroup.Group
	group.SetLimit(20)
	for i := range nodes {
		name := fmt.Sprintf("%s-%d", pool, i+1)
		nodes[i] = name
		group.Go(func() error {
			node := &core.Node{ObjectMeta: meta.ObjectMeta{Name: name, Annotations: orderKey.SignOrder(name, protocol.Order{Sequence: 1})}}
			if _, err := admin.Core.Nodes().Create(ctx, node, meta.CreateOptions{}); err != nil {
				return err
			}
			client, err := server.client("system:node:"+name, "system:nodes")
			if err != nil {
				return err
			}
			toNode := link.New(client, name, pool, orderKey.Public, orderKey)
			go toNode.Run(ctx)
			select {
			case <-toNode.Arrived:
				go obey(ctx, toNode)
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	}
	return nodes, group.Wait()
}

// obey is the simulated machine. Its work takes no time, so all that is timed is the steering.
func obey(ctx context.Context, link *link.Link) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-link.Arrived:
		}
		order := link.Order()
		link.Publish(protocol.Report{Sequence: order.Sequence, Phase: protocol.Working, Message: "got the order"})
		if goal, err := link.Fetch(ctx, order.Revision); err != nil {
			link.Publish(protocol.Report{Sequence: order.Sequence, Phase: protocol.Failed, Message: err.Error()})
		} else {
			link.Publish(protocol.Report{Sequence: order.Sequence, Phase: protocol.Done, Revision: goal.ID})
		}
	}
}

// rollOut goes as `apply` does with maxUnavailable: 25%.
func rollOut(ctx context.Context, admin *kube.Client, nodes []string, goal *revision.Revision) error {
	dispatcher := rollout.Watch(ctx, admin, orderKey)
	dispatcher.AckTimeout = 5 * time.Minute // There is no other way to these machines than the API.
	if err := publish(ctx, admin, nodes, goal); err != nil {
		return err
	}
	change := func(node string) error {
		report, err := dispatcher.Deliver(ctx, rollout.Request{Node: node, Order: protocol.Order{Sequence: 2, Revision: goal.ID}, Channel: noChannel{},
			ReportKey: orderKey.Public(), Progress: func(string) {}})
		if err == nil && report.Revision != goal.ID {
			err = fmt.Errorf("%s %s: %s", node, report.Phase, report.Message)
		}
		return err
	}
	return rollout.InBatches(nodes, len(nodes)/4, func(batch []string, _ rollout.Turn) (rollout.Outcome, error) {
		return rollout.Proven, rollout.All(batch, change)
	})
}

func publish(ctx context.Context, admin *kube.Client, nodes []string, goal *revision.Revision) error {
	objects, err := payload.Objects(orderKey, goal, nodes)
	if err != nil {
		return err
	}
	api := &kube.Objects{Client: admin}
	for _, object := range slices.Insert(objects, 0, kubeobj.Reference("v1", "Namespace", "", protocol.Namespace)) {
		if _, err := api.Apply(ctx, object, false); err != nil {
			return err
		}
	}
	return nil
}

// noChannel implements rollout.Channel.
type noChannel struct{}

var errNoChannel = errors.New("the order did not get through the API")

func (noChannel) Submit(context.Context) error                        { return errNoChannel }
func (noChannel) Follow(context.Context, func(protocol.Report)) error { return errNoChannel }
