package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sync/errgroup"
	core "k8s.io/api/core/v1"
	rbac "k8s.io/api/rbac/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/agent"
	"slipway/internal/cluster/rollout"
	"slipway/internal/kube"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
)

func (b *bench) rollouts(ctx context.Context) error {
	target, err := compileSpec(ctx, largeSpec(1))
	if err != nil {
		return err
	}
	for _, size := range []int{100, 1000} {
		if err := b.rollout(ctx, size, target.Pools[1].Revision); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) rollout(ctx context.Context, size int, payload *revision.Revision) error {
	log, err := os.Create(b.logPath(fmt.Sprint("api-server-", size)))
	if err != nil {
		return err
	}
	defer log.Close()
	var server apiServer
	defer server.stop()
	if err := server.start(ctx, b.binaries, log); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 15*time.Minute)
	defer cancel()
	admin, err := server.client("admin", "system:masters")
	if err != nil {
		return err
	}
	memoryBefore := allocated()
	nodes, err := startMachines(ctx, &server, admin, size, payload.Pool)
	if err != nil {
		return err
	}
	requestsBefore, began := server.requests.Load(), time.Now()
	if err := rollOut(ctx, admin, nodes, payload); err != nil {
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
			node := &core.Node{ObjectMeta: meta.ObjectMeta{Name: name, Annotations: map[string]string{protocol.OrderAnnotation: `{"sequence":1}`}}}
			if _, err := admin.Core.Nodes().Create(ctx, node, meta.CreateOptions{}); err != nil {
				return err
			}
			client, err := server.client("system:node:"+name, "system:nodes")
			if err != nil {
				return err
			}
			link := agent.NewLink(client, name, pool)
			go link.Run(ctx)
			select {
			case <-link.Arrived:
				go obey(ctx, link)
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	}
	return nodes, group.Wait()
}

// obey is the simulated machine. Its work takes no time, so all that is timed is the steering.
func obey(ctx context.Context, link *agent.Link) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-link.Arrived:
		}
		order := link.Order()
		link.Publish(protocol.Report{Sequence: order.Sequence, Phase: protocol.Working, Message: "got the order"})
		if payload, err := link.Fetch(ctx, order.Revision); err != nil {
			link.Publish(protocol.Report{Sequence: order.Sequence, Phase: protocol.Failed, Message: err.Error()})
		} else {
			link.Publish(protocol.Report{Sequence: order.Sequence, Phase: protocol.Done, Revision: payload.ID})
		}
	}
}

// rollOut goes as `apply` does with maxUnavailable: 25%.
func rollOut(ctx context.Context, admin *kube.Client, nodes []string, payload *revision.Revision) error {
	board := rollout.Watch(ctx, admin)
	board.AckTimeout = 5 * time.Minute // There is no other way to these machines than the API.
	if err := publish(ctx, admin, nodes, payload); err != nil {
		return err
	}
	return rollout.InBatches(nodes, len(nodes)/4, func(node string) error {
		report, err := board.Deliver(ctx, rollout.Errand{Node: node, Order: protocol.Order{Sequence: 2, Revision: payload.ID}, Line: noLine{}, Progress: func(string) {}})
		if err == nil && report.Revision != payload.ID {
			err = fmt.Errorf("%s %s: %s", node, report.Phase, report.Message)
		}
		return err
	})
}

func publish(ctx context.Context, admin *kube.Client, nodes []string, payload *revision.Revision) error {
	packed, err := payload.Pack()
	if err != nil {
		return err
	}
	var subjects []rbac.Subject
	for _, node := range nodes {
		subjects = append(subjects, rbac.Subject{Kind: rbac.UserKind, Name: "system:node:" + node})
	}
	objects := &kube.Objects{Client: admin}
	named := meta.ObjectMeta{Name: protocol.PayloadName(payload.Pool, payload.ID), Namespace: protocol.Namespace}
	return errors.Join(
		objects.ApplyTyped(ctx, &core.Namespace{TypeMeta: meta.TypeMeta{APIVersion: "v1", Kind: "Namespace"}, ObjectMeta: meta.ObjectMeta{Name: protocol.Namespace}}),
		objects.ApplyTyped(ctx, &rbac.Role{TypeMeta: meta.TypeMeta{APIVersion: rbac.SchemeGroupVersion.String(), Kind: "Role"}, ObjectMeta: named,
			Rules: []rbac.PolicyRule{{APIGroups: []string{""}, Resources: []string{"secrets"}, ResourceNames: []string{named.Name}, Verbs: []string{"get"}}}}),
		objects.ApplyTyped(ctx, &rbac.RoleBinding{TypeMeta: meta.TypeMeta{APIVersion: rbac.SchemeGroupVersion.String(), Kind: "RoleBinding"}, ObjectMeta: named,
			Subjects: subjects, RoleRef: rbac.RoleRef{Kind: "Role", Name: named.Name}}),
		objects.ApplyTyped(ctx, &core.Secret{TypeMeta: meta.TypeMeta{APIVersion: "v1", Kind: "Secret"}, ObjectMeta: named, Data: map[string][]byte{protocol.PayloadKey: packed}}))
}

// noLine implements rollout.Line.
type noLine struct{}

var errNoLine = errors.New("the order did not get through the API")

func (noLine) Submit(context.Context) error                        { return errNoLine }
func (noLine) Follow(context.Context, func(protocol.Report)) error { return errNoLine }
