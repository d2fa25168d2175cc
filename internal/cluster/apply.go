package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"slipway/internal/artifact"
	"slipway/internal/compile"
	"slipway/internal/kube"
	"slipway/internal/pki"
	"slipway/internal/plan"
	"slipway/internal/provider/local"
	"slipway/internal/revision"
	"slipway/internal/rollout"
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
	arrived  []*node
	stocking sync.Mutex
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

func (r *run) makesMachines() bool {
	return slices.ContainsFunc(r.Steps, func(s plan.Step) bool { return s.Action == plan.Add || s.Action == plan.ReplaceNodes })
}

// prepare gets all that can fail for reasons outside the cluster out of the way.
func (r *run) prepare(ctx context.Context) error {
	defer r.reporter.Done(r.Name(), "")
	if err := r.checkRegistry(ctx); err != nil {
		return err
	}
	stores, err := r.gatherSupplies(ctx)
	if err != nil {
		return err
	}
	if err := r.begin(ctx); err != nil || !r.makesMachines() {
		return err
	}
	for arch, store := range stores {
		agent, err := r.supply.agent(ctx, arch)
		if err != nil {
			return err
		}
		if err := r.provider.Prepare(ctx, store, agent); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) checkRegistry(ctx context.Context) error {
	if r.target.Spec.Registry.URL == "" || r.target.Images == nil {
		return nil
	}
	r.reporter.Progress(r.Name(), "checking the registry")
	registry := r.target.Registry()
	// The autoscaler may have a registry of its own.
	images := slices.DeleteFunc(r.target.Images.List(), func(image string) bool { return !strings.HasPrefix(image, registry.Host+"/") })
	missing, err := registry.Missing(ctx, images)
	if len(missing) > 0 && err == nil {
		err = fmt.Errorf("the registry lacks %s; slipway images mirror copies them:\n  %s", plan.Count(len(missing), "image"), strings.Join(missing, "\n  "))
	}
	return err
}

// gatherSupplies returns, by architecture, what a new machine of any pool needs.
func (r *run) gatherSupplies(ctx context.Context) (map[string]artifact.Set, error) {
	stores := map[string]artifact.Set{}
	for arch, needs := range r.needs {
		set, err := r.supply.gather(ctx, needs)
		if err != nil {
			return nil, err
		}
		// A new local cluster reads them only to build its image, and that verifies them.
		if _, bakes := r.provider.(*local.Provider); !bakes || !r.New {
			if err := set.Verify(ctx); err != nil {
				return nil, err
			}
		}
		stores[arch] = set
	}
	return stores, nil
}

// begin writes the state that lets the next apply, or a delete, take over from here.
func (r *run) begin(ctx context.Context) (err error) {
	if !r.exists {
		if r.keys, err = pki.NewKeys(); err == nil {
			err = r.store.SaveKeys(r.keys)
		}
	} else {
		r.keys, err = r.store.Keys()
	}
	if err != nil {
		return err
	}
	given, err := storable(r.target.Spec)
	if err != nil {
		return err
	}
	if err := r.update(func(record *state.Record) {
		if record.Unfinished = record.Unfinished || r.makesMachines() || len(r.stacks) > 0; !record.Founded {
			record.Kubernetes, record.Spec, r.applied = r.target.Kubernetes, given, located(r.target.Spec)
		}
	}); err != nil {
		return err
	}
	if r.exists = true; r.IsHosted() && !r.record.Founded {
		return nil // Its API has no address yet.
	}
	return r.connect(ctx)
}

func (r *run) connect(ctx context.Context) error {
	client, err := r.api(ctx)
	if err == nil && r.board == nil {
		r.board, r.objects = rollout.Watch(ctx, client), &kube.Objects{Client: client}
	}
	return err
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
	if err := r.tidyAccess(ctx); err != nil {
		return err
	}
	if r.record.Unfinished || slices.ContainsFunc(r.Steps, func(s plan.Step) bool { return s.Drains || s.Subject == coreAddonsSubject }) {
		if err := r.awaitDNS(ctx, append(r.staying(), r.arrived...)); err != nil {
			return err
		}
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

// awaitDNS asks from each node, as each has its own proxy and routes.
func (c *Cluster) awaitDNS(ctx context.Context, nodes []*node) error {
	if c.IsHosted() {
		return nil // Its DNS is AWS's add-on, which may have no node to run on.
	}
	c.reporter.Progress(c.Name(), "waiting for cluster DNS")
	return rollout.Each(nodes, func(n *node) error {
		if err := c.ask(ctx, n.Machine, nil, nil, "await-dns", compile.DNSAddress(c.applied.Kubernetes.ServiceCIDR)); err != nil {
			return fmt.Errorf("%s: %w", n.Name, err)
		}
		return nil
	})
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
