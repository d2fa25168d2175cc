package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/cluster/rollout"
	"slipway/internal/config"
	"slipway/internal/config/spec"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/provider"
	"slipway/internal/provider/ssh"
	"slipway/internal/state"
)

// fleet is the ssh provider with simulated hosts, which answer at once.
type fleet struct {
	provider.Provider
	server   *apiServer
	seen     map[string]protocol.Observation
	commands atomic.Int64
}

func (f *fleet) open(ctx context.Context, about provider.Cluster, given *spec.Cluster) (provider.Backend, error) {
	backend, err := ssh.Open(ctx, about, given)
	f.Provider, backend.Machines = backend.Machines, f
	backend.RouteAPI = provider.Dialing(func(ctx context.Context) (net.Conn, error) {
		return (&net.Dialer{}).DialContext(ctx, "tcp", strings.TrimPrefix(f.server.address, "https://"))
	})
	return backend, err
}

// Run implements provider.Provider.
func (f *fleet) Run(_ context.Context, machine provider.Machine, command provider.Command) error {
	f.commands.Add(1)
	if !slices.Contains(command.Args, protocol.CommandObserve) {
		return errors.New("a simulated host has no kubeadm")
	}
	return json.NewEncoder(command.Stdout).Encode(f.seen[machine.Name])
}

// fill gives the state, the hosts and the API what an apply of the target would have left.
func (f *fleet) fill(ctx context.Context, store state.Store, target *config.Target) error {
	record, err := store.Load()
	if err != nil {
		return err
	}
	var claimed []map[string]any
	var nodes []*core.Node
	f.seen = map[string]protocol.Observation{}
	for _, pool := range target.Pools {
		for i, host := range pool.Hosts {
			name := fmt.Sprintf("%s-%s-%d", record.Name, pool.Name, i+1)
			claimed = append(claimed, map[string]any{"name": name, "pool": pool.Name, "login": host, "address": host, "arch": runtime.GOARCH,
				"shape": pool.Shape})
			f.seen[name] = protocol.Observation{Identity: protocol.Identity{ClusterUID: record.UID, Name: name, Pool: pool.Name, Address: host},
				Revision: pool.Revision.Redacted(), Facts: revision.Facts{Joined: true}, Enrolled: true,
				Report: protocol.Report{Sequence: 1, Phase: protocol.Done, Revision: pool.Revision.ID}}
			nodes = append(nodes, nodeOf(f.seen[name]))
		}
	}
	record.Provider = []byte(toJSON(map[string]any{"hosts": claimed}))
	admin, err := f.server.client("admin", "system:masters")
	if err != nil {
		return err
	}
	return errors.Join(store.Save(record), rollout.Each(nodes, func(node *core.Node) error {
		_, err := admin.Core.Nodes().Create(ctx, node, meta.CreateOptions{})
		return err
	}))
}

// nodeOf returns a Node as its agent and its kubelet keep it, with the 50 images that kubelet lists at most.
func nodeOf(seen protocol.Observation) *core.Node {
	node := &core.Node{ObjectMeta: meta.ObjectMeta{Name: seen.Identity.Name, Annotations: map[string]string{
		protocol.ReportAnnotation: toJSON(seen.Report), protocol.SummaryAnnotation: toJSON(seen.Summarize(time.Now()))}}}
	node.Status.Conditions = []core.NodeCondition{{Type: core.NodeReady, Status: core.ConditionTrue}}
	for i := range 50 {
		image := fmt.Sprint("registry.example.com/team/app-", i)
		node.Status.Images = append(node.Status.Images, core.ContainerImage{Names: []string{image + ":v1", fmt.Sprintf("%s@sha256:%064d", image, i)}})
	}
	return node
}
