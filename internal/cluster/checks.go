package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"slipway/internal/cluster/rollout"
	"slipway/internal/config/compile"
	"slipway/internal/kube"
	"slipway/internal/node/kubenode"
	"slipway/internal/node/protocol"
	"slipway/internal/sys/retry"
)

// The checks of an apply, besides those that each node makes of its own change.

func (r *run) skips(check string) bool { return slices.Contains(r.Skip, check) }

// admissionLag is how long the API server may take to enforce a new webhook or policy.
const admissionLag = 1500 * time.Millisecond

// clusterBaseline notes what works now. verify then names what works no longer.
func (r *run) clusterBaseline(ctx context.Context) (verify func(context.Context) error) {
	if r.New {
		return func(context.Context) error { return nil } // All its nodes are checked at the end.
	}
	nodes := r.sample(ctx)
	before := r.inspect(ctx, nodes, inspection{owner: "apply", skip: r.Skip, quick: true})
	worked := func(result Result) bool {
		return slices.Contains(before, Result{Node: result.Node, Result: protocol.Result{Check: result.Check, Outcome: protocol.Passed}})
	}
	// What fails on all of them would only be waited for in vain.
	skip := slices.Clone(r.Skip)
	for _, name := range protocol.CheckNames {
		if !slices.ContainsFunc(before, func(result Result) bool { return result.Check == name && result.Outcome == protocol.Passed }) {
			skip = append(skip, name)
		}
	}
	for _, result := range failures(before) {
		r.reporter.Warn("before the change, " + result.String())
	}
	return func(ctx context.Context) error {
		retry.Sleep(ctx, admissionLag)
		after := failures(r.inspect(ctx, nodes, inspection{owner: "apply", skip: skip}))
		if i := slices.IndexFunc(after, worked); i >= 0 {
			return errors.New(after[i].String())
		}
		return ctx.Err()
	}
}

// sample picks a control-plane node and two workers that are Ready.
func (r *run) sample(ctx context.Context) (nodes []*node) {
	client, err := r.api(ctx)
	if err != nil {
		return nil
	}
	r.mu.Lock()
	candidates := slices.Clone(r.arrived)
	for _, pool := range r.target.Pools {
		candidates = append(candidates, r.members[pool.Name]...)
	}
	r.mu.Unlock()
	controlPlane, workers := 1, 2
	for _, n := range candidates {
		left := &workers
		if n.isControlPlane() {
			left = &controlPlane
		}
		if *left > 0 && n.isMember() && isReady(ctx, client, n) {
			*left--
			nodes = append(nodes, n)
		}
	}
	return nodes
}

func isReady(ctx context.Context, client *kube.Client, n *node) bool {
	object, err := client.Node(ctx, n.Name)
	return err == nil && kubenode.IsReady(object)
}

// checkNewNodes is what the engine cannot do on a first boot, when the cluster may have no DNS or proxy yet.
func (r *run) checkNewNodes(ctx context.Context) error {
	if r.IsHosted() {
		return nil // Its DNS and proxy are AWS's add-ons, which come in their own time.
	}
	var nodes []*node
	for _, n := range slices.Concat(r.unchecked, r.arrived) {
		if !n.absent && !slices.Contains(nodes, n) {
			nodes = append(nodes, n)
		}
	}
	var troubles []error
	for _, result := range failures(r.inspect(ctx, nodes, inspection{owner: "apply", skip: r.Skip})) {
		if r.record.Restoring {
			// The fault may be in the backup, and only an apply can mend that.
			r.reporter.Warn(result.String())
			continue
		}
		troubles = append(troubles, fmt.Errorf("x %s has joined, but %s", result.Node, indented(result.Message)))
	}
	return errors.Join(append(troubles, ctx.Err())...)
}

// awaitProxies follows a restart of the API server, after which kube-proxy and CoreDNS may not hear of new Services for a minute.
func (r *run) awaitProxies(ctx context.Context) {
	if r.skips(protocol.CheckNewService) || r.skips(protocol.CheckDNS) {
		return
	}
	r.reporter.Progress(r.Name(), "waiting until every node takes up a new Service")
	defer r.reporter.Done(r.Name(), "")
	nodes := r.observed.where(func(n *node) bool { return n.isMember() && kubenode.IsReady(n.object) })
	for _, result := range failures(r.tryNewService(ctx, nodes, 90*time.Second)) {
		r.reporter.Warn(result.String())
	}
}

// awaitDNS asks from each node, as each has its own proxy and routes.
func (c *Cluster) awaitDNS(ctx context.Context, nodes []*node) error {
	if c.IsHosted() {
		return nil // Its DNS is AWS's add-on, which may have no node to run on.
	}
	const waiting = "waiting for cluster DNS"
	c.reporter.Progress(c.Name(), waiting)
	stop := every(ctx, 5*time.Second, func(ctx context.Context) {
		if seen := cmp.Or(c.describeDNS(ctx), "its pods are ready, but not every node reaches them"); ctx.Err() == nil {
			c.reporter.Progress(c.Name(), waiting+": "+seen)
		}
	})
	defer stop()
	err := rollout.Each(nodes, func(n *node) error {
		if err := c.ask(ctx, n.Machine, nil, nil, "await-dns", compile.DNSAddress(c.applied.Kubernetes.ServiceCIDR)); err != nil {
			return fmt.Errorf("%s: %w", n.Name, err)
		}
		return nil
	})
	if err != nil && ctx.Err() == nil {
		return errors.New(strings.TrimSpace(err.Error() + "\n" + c.describeDNS(ctx)))
	}
	return err
}

// every repeats work in the background. stop returns once it has ended.
func every(ctx context.Context, interval time.Duration, work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for retry.Sleep(ctx, interval) {
			work(ctx)
		}
	}()
	return func() {
		cancel()
		<-ended
	}
}
