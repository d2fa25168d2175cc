package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"slipway/internal/cluster"
	"slipway/internal/cluster/client"
	"slipway/internal/cluster/plan"
	"slipway/internal/config"
	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/seal"
	"slipway/internal/state"
)

func (b *bench) largePlans(ctx context.Context) error {
	for _, size := range []int{100, 1000} {
		if err := b.withAPIServer(ctx, fmt.Sprint("plan-", size), func(ctx context.Context, server *apiServer) error {
			return b.largePlan(ctx, server, size)
		}); err != nil {
			return err
		}
	}
	return nil
}

// largePlan times what `slipway plan` does for a file that changes on every worker.
func (b *bench) largePlan(ctx context.Context, server *apiServer, size int) error {
	hosts := &fleet{server: server}
	store, err := foundedState(ctx, server, fleetSpec(size, "before"))
	if err != nil {
		return err
	}
	options := client.Options{Store: store, Provider: hosts.open, Reporter: silent{}}
	_, inForce, err := openWith(ctx, options, fleetSpec(size, "before"))
	if err != nil {
		return err
	}
	if err := hosts.fill(ctx, store, inForce); err != nil {
		return err
	}
	runtime.GC()
	memoryBefore, began := allocated(), time.Now()
	c, target, err := openWith(ctx, options, fleetSpec(size, "after"))
	if err != nil {
		return err
	}
	change, err := c.Preview(ctx, target, cluster.DefaultAskUpTo)
	if err != nil {
		return err
	}
	prefix := fmt.Sprintf("%d nodes' plan ", size)
	b.record(prefix+"time", time.Since(began).Seconds())
	b.record(prefix+"memory", allocated()-memoryBefore)
	b.record(prefix+"commands", float64(hosts.commands.Load()))
	changesAll := func(step plan.Step) bool { return len(step.Nodes) == size && step.Disruption == plan.Reload }
	if change.Plan.Unreachable != nil || !slices.ContainsFunc(change.Plan.Steps, changesAll) {
		return errors.New("the plan does not change every worker in place")
	}
	return nil
}

func fleetSpec(workers int, content string) string {
	hosts := make([]string, workers)
	for i := range hosts {
		hosts[i] = fmt.Sprintf("192.168.%d.%d", 1+i/250, 1+i%250)
	}
	return fmt.Sprintf(`apiVersion: slipway/v1
kind: Cluster
metadata: {name: fleet}
spec:
  provider: {ssh: {}}
  kubernetes: {podCIDR: 10.128.0.0/12}
  security: {encryptSecrets: false}
  controlPlane: {hosts: [192.168.0.1]}
  pools: [{name: workers, hosts: [%s], node: {files: [{path: %s, content: %s}]}}]
`, strings.Join(hosts, ", "), plainFile, content)
}

// foundedState returns the state of a cluster with that spec and the server's keys.
func foundedState(ctx context.Context, server *apiServer, text string) (state.Store, error) {
	store, err := state.Locate(ctx, "fleet", server.dir.Path("state"), "")
	if err != nil {
		return store, err
	}
	offline, err := compileSpec(ctx, text)
	if err != nil {
		return store, err
	}
	record := state.NewRecord("fleet")
	record.Founded, record.Kubernetes, record.Spec = true, offline.Kubernetes, []byte(toJSON(offline.Spec))
	return store, store.Locked(ctx, "bench", func(context.Context) error {
		return errors.Join(store.Save(record), store.SaveKeys(server.keys, seal.To{}))
	})
}

func openWith(ctx context.Context, options client.Options, text string) (*cluster.Cluster, *config.Target, error) {
	var problems problem.List
	input := spec.Load([]string{"-"}, strings.NewReader(text), &problems)
	if err := problems.Err(); err != nil {
		return nil, nil, err
	}
	c, err := cluster.Open(ctx, options, &input.Cluster)
	if err != nil {
		return nil, nil, err
	}
	target, err := c.Target(ctx, input, &problems)
	return c, target, err
}

// silent implements client.Reporter.
type silent struct{}

func (silent) Progress(string, string) {}
func (silent) Done(string, string)     {}
func (silent) Warn(string)             {}

func toJSON(value any) string {
	data, _ := json.Marshal(value) // Plain data.
	return string(data)
}
