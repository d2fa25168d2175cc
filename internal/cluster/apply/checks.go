package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"slipway/internal/cluster/addon"
	"slipway/internal/cluster/checks"
	"slipway/internal/cluster/live"
	"slipway/internal/cluster/plan"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/protocol"
	"slipway/internal/state"
	"slipway/internal/sys/retry"
	"slipway/internal/sys/text"
)

// The checks of an apply, besides those that each node makes of its own change.

func (r *run) skips(check string) bool { return slices.Contains(r.Skip, check) }

// admissionLag is how long the API server may take to enforce a new webhook or policy.
const admissionLag = 1500 * time.Millisecond

// clusterBaseline notes what works now. The update's Verify then names what works no longer.
func (r *run) clusterBaseline(ctx context.Context, update *addon.Update) {
	if update.New {
		return // All its nodes are checked at the end.
	}
	nodes := r.sample(ctx)
	before := r.check.Inspect(ctx, nodes, checks.Options{Owner: "apply", Skip: r.Skip, Quick: true})
	worked := func(result checks.Result) bool {
		return slices.Contains(before, checks.Result{Node: result.Node, Result: protocol.Result{Check: result.Check, Outcome: protocol.Passed}})
	}
	// What fails on all of them would only be waited for in vain.
	skip := slices.Clone(r.Skip)
	for _, name := range protocol.CheckNames {
		if !slices.ContainsFunc(before, func(result checks.Result) bool { return result.Check == name && result.Outcome == protocol.Passed }) {
			skip = append(skip, name)
		}
	}
	for _, result := range checks.Failures(before) {
		r.Warn("before the change, " + result.String())
		update.FailedBefore = true
		r.needsLook.Store(true)
	}
	update.Verify = func(ctx context.Context) error {
		retry.Sleep(ctx, admissionLag)
		after := checks.Failures(r.check.Inspect(ctx, nodes, checks.Options{Owner: "apply", Skip: skip}))
		if i := slices.IndexFunc(after, worked); i >= 0 {
			return errors.New(after[i].String())
		}
		return ctx.Err()
	}
}

// sample picks a control-plane node and two workers that are Ready.
func (r *run) sample(ctx context.Context) (picked live.Nodes) {
	controlPlane, workers := 1, 2
	for _, n := range r.nodes.where(func(n node) bool { return n.Stays && n.IsJoined() }).live() {
		left := &workers
		if n.IsControlPlane() {
			left = &controlPlane
		}
		if *left > 0 && checks.IsReady(ctx, r.objects.Client, n.Name) {
			*left--
			picked = append(picked, n)
		}
	}
	return picked
}

func (r *run) awaitDNS(ctx context.Context, nodes live.Nodes) error {
	if len(nodes) == 0 || r.skips(protocol.CheckDNS) {
		return nil
	}
	return r.check.AwaitDNS(ctx, nodes)
}

func (r *run) checkCluster(ctx context.Context, work plan.CheckCluster) error {
	defer r.Done(r.Name, "")
	var askedForDNS live.Nodes
	if work.DNS || r.Record().HasReached(state.MakingMachines) {
		// The nodes of groups come and go, so only those are asked that have just come.
		askedForDNS = r.nodes.where(func(n node) bool { return n.Stays && n.IsJoined() && (n.isFresh || !r.IsGrouped(n.Pool)) }).live()
	}
	// The engine cannot check workloads on a first boot, when the cluster may have no DNS or proxy yet.
	unchecked := r.nodes.where(func(n node) bool {
		return n.IsJoined() && !n.isProved && (work.AllNodes || (work.NewNodes && n.isFresh))
	}).live()
	results, err := r.inspectWithDNS(ctx, unchecked, askedForDNS)
	if err != nil {
		return err
	}
	var troubles []error
	for _, result := range checks.Failures(results) {
		troubles = append(troubles, fmt.Errorf("x %s has joined, but %s", result.Node, text.Indent(result.Message)))
	}
	return errors.Join(append(troubles, ctx.Err())...)
}

// inspectWithDNS checks some nodes while it waits for DNS on others. A check that began too early may not pass,
// so in that case all are made again.
func (r *run) inspectWithDNS(ctx context.Context, inspected, askedForDNS live.Nodes) ([]checks.Result, error) {
	if len(inspected) == 0 {
		return nil, r.awaitDNS(ctx, askedForDNS)
	}
	how, began := checks.Options{Owner: "apply", Skip: r.Skip}, time.Now()
	var results []checks.Result
	var wait time.Duration
	group, both := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer func() { wait = time.Since(began) }()
		return r.awaitDNS(both, askedForDNS)
	})
	group.Go(func() error {
		results = r.check.Inspect(both, inspected, how)
		return nil
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	const atOnce = 500 * time.Millisecond
	if wait > atOnce && slices.ContainsFunc(results, func(result checks.Result) bool { return result.Outcome != protocol.Passed }) {
		results = r.check.Inspect(ctx, inspected, how)
	}
	return results, nil
}

// awaitProxies follows a restart of the API server, after which kube-proxy and CoreDNS may not hear of new Services for a minute.
func (r *run) awaitProxies(ctx context.Context) {
	if r.skips(protocol.CheckNewService) || r.skips(protocol.CheckDNS) {
		return
	}
	r.Progress(r.Name, "waiting until every node takes up a new Service")
	defer r.Done(r.Name, "")
	ready := r.nodes.where(func(n node) bool { return n.IsJoined() && kubeobj.IsReady(n.Object) })
	for _, result := range checks.Failures(r.check.TryNewService(ctx, ready.live(), 90*time.Second)) {
		r.Warn(result.String())
		r.needsLook.Store(true)
	}
}
