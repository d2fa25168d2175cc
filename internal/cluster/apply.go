package cluster

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"slipway/internal/artifact"
	"slipway/internal/cluster/plan"
	"slipway/internal/cluster/rollout"
	"slipway/internal/kube"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/pki"
	"slipway/internal/state"
)

// run is a Change being made. Its caller holds the lock.
type run struct {
	*Cluster
	*Change
	keys    pki.Keys
	board   *rollout.Board
	objects *kube.Objects
	// snapshot is what the founder's etcd starts from in a restore.
	snapshot artifact.Set

	mu      sync.Mutex
	journey []*visit
	// arrived holds the nodes that groups have brought during this run.
	arrived []*node
	// unchecked holds the other nodes whose workloads are yet to be tried.
	unchecked []*node
	stocking  sync.Mutex
}

const apiTimeout = 10 * time.Minute

// Apply runs a plan.
func (c *Cluster) Apply(ctx context.Context, change *Change) error {
	return (&run{Cluster: c, Change: change}).apply(ctx)
}

func (r *run) apply(ctx context.Context) error {
	if r.IsEmpty() {
		return r.recordSuccess()
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if r.record.Unfinished && !r.New {
		r.unchecked = r.observed.where((*node).isMember) // The last apply may have added any of them.
	}
	if err := r.prepare(ctx); err != nil {
		return err
	}
	if err := r.layFoundation(ctx); err != nil {
		return err
	}
	if r.New && !r.IsHosted() {
		if err := r.makeFirstMachines(ctx); err != nil {
			return err
		}
	}
	return r.complete(ctx)
}

func (r *run) complete(ctx context.Context) error {
	if err := r.runSteps(ctx); err != nil {
		return err
	}
	if err := r.finish(ctx); err != nil {
		return err
	}
	return r.leaveOrders(ctx)
}

// runSteps keeps the plan's order. A new cluster's steps depend on each other
// in both directions, so they all run at once, and each waits for what it needs.
func (r *run) runSteps(ctx context.Context) error {
	if !r.New {
		for _, work := range r.work[r.foundation:] {
			if err := work(r, ctx); err != nil {
				return err
			}
		}
		return nil
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, work := range r.work[r.foundation:] {
		group.Go(func() error { return work(r, ctx) })
	}
	return group.Wait()
}

func (r *run) finish(ctx context.Context) error {
	defer r.reporter.Done(r.Name(), "")
	if _, err := r.awaitAPI(ctx, 2*time.Minute); err != nil {
		return err
	}
	if err := r.endWatch(ctx); err != nil {
		return err
	}
	if err := r.tidyAccess(ctx); err != nil {
		return err
	}
	movesDNS := slices.ContainsFunc(r.Steps, func(s plan.Step) bool { return s.Drains || s.Subject == coreAddonsSubject })
	if (r.record.Unfinished || movesDNS) && !r.skips(protocol.CheckDNS) {
		if err := r.awaitDNS(ctx, append(r.staying(), r.arrived...)); err != nil {
			return err
		}
	}
	if err := r.checkNewNodes(ctx); err != nil {
		return err
	}
	return r.recordSuccess()
}

// staying lists the nodes that the cluster has after the change, but for those
// away and those of groups, which come and go.
func (r *run) staying() []*node {
	var nodes []*node
	for _, pool := range r.target.Pools {
		if !r.isGrouped(pool.Name) {
			nodes = append(nodes, r.members[pool.Name]...)
		}
	}
	return slices.DeleteFunc(nodes, func(n *node) bool { return n.unreachable != nil })
}

func (r *run) recordSuccess() error {
	applied, err := storable(r.target.Spec)
	return errors.Join(err, r.update(func(record *state.Record) {
		record.Spec, record.Kubernetes, record.Unfinished, record.Restoring = applied, r.target.Kubernetes, false, false
		record.Pools = map[string]state.Pool{}
		for _, pool := range r.target.Pools {
			record.Pools[pool.Name] = state.Pool{Revision: pool.Revision.ID, UserData: pool.UserData, DrainTimeout: pool.DrainTimeout, Marks: pool.Marks}
		}
	}))
}

// controlPlaneAddresses lists those of the control-plane machines that exist.
func (r *run) controlPlaneAddresses() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var addresses []string
	for _, n := range slices.Concat(r.members[revision.ControlPlanePool], r.observed.nodes) {
		if n.isControlPlane() && !n.absent && !slices.Contains(addresses, n.Address) {
			addresses = append(addresses, n.Address)
		}
	}
	return addresses
}
