package apply

import (
	"context"
	"slices"
	"time"

	"slipway/internal/artifact"
	"slipway/internal/cluster/live"
	"slipway/internal/cluster/plan"
	"slipway/internal/cluster/rollout"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/provider"
	"slipway/internal/state"
	"slipway/internal/sys/text"
)

func (r *run) createControlPlane(ctx context.Context, work plan.CreateControlPlane) error {
	if err := r.Update(func(record *state.Record) { record.Founder = work.Founder }); err != nil {
		return err
	}
	return rollout.Each(work.Nodes, func(name string) error { return r.makeMachine(ctx, name) })
}

func (r *run) makeMachine(ctx context.Context, name string) error {
	n := r.nodes.get(name)
	if !n.IsToBeMade() {
		return nil
	}
	r.Progress(name, "creating the machine")
	if r.BootStore {
		if _, err := r.publishBoot(ctx, r.Target.Pool(n.Pool)); err != nil {
			return err
		}
	}
	if !n.IsAbsent() {
		if err := r.Backend.Machines.Destroy(ctx, n.Machine, provider.Removal{KeepEtcd: true}); err != nil {
			return err
		}
	}
	began := time.Now()
	machine, err := r.Backend.Machines.Create(ctx, n.Wanted)
	if err != nil {
		return r.failure(name, "could not be created", began, err)
	}
	r.nodes.update(name, func(n *node) { n.Node.Node = live.NodeOn(machine, live.Blank) })
	return nil
}

// founds reports whether a node is to start the cluster's etcd.
func (r *run) founds(name string) bool { return r.Plan.New && name == r.Record().Founder }

func (r *run) addNodes(ctx context.Context, work plan.AddNodes) error {
	if work.Pool != revision.ControlPlanePool {
		return rollout.Each(work.Nodes, func(name string) error { return r.addNode(ctx, name) })
	}
	// etcd takes one learner at a time, and needs its founder first.
	names := slices.Clone(work.Nodes)
	if i := slices.IndexFunc(names, r.founds); i > 0 {
		names[0], names[i] = names[i], names[0]
	}
	for _, name := range names {
		if err := r.addNode(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) addNode(ctx context.Context, name string) error {
	began := time.Now()
	if n := r.nodes.get(name); !r.Plan.New && !n.Seen.Enrolled {
		if err := r.clearPredecessor(ctx, n); err != nil {
			return r.failure(name, "was not added", began, err)
		}
	}
	if err := r.makeMachine(ctx, name); err != nil {
		return err
	}
	// A node that failed to join may have been told of a control plane that has since changed.
	n := r.nodes.get(name)
	if !n.Seen.Enrolled || n.Seen.Report.Phase == protocol.Failed {
		if err := r.enrol(ctx, name); err != nil {
			return r.failure(name, "failed", began, err)
		}
	}
	if err := r.giveFirstRevision(ctx, name, r.Target.Pool(n.Pool).Revision, began); err != nil {
		return err
	}
	if r.founds(name) {
		if err := r.Update(func(record *state.Record) { record.Founded = true }); err != nil {
			return err
		}
	}
	if err := r.mark(ctx, name, r.Target.Pool(n.Pool).Marks); err != nil {
		return err
	}
	r.Done(name, "Ready after "+text.Since(began))
	return nil
}

// giveFirstRevision hands the order over on the machine, as the API cannot steer a node that has not joined.
func (r *run) giveFirstRevision(ctx context.Context, name string, first *revision.Revision, began time.Time) error {
	var snapshot artifact.Set
	if r.Backup != nil && r.founds(name) {
		snapshot = artifact.Set{paths.SnapshotPath: r.Backup.Snapshot}
	}
	order, err := r.provision(ctx, name, first, snapshot)
	if err != nil {
		return r.failure(name, "failed", began, err)
	}
	// The node may finish joining with an earlier order first, and get pods. The limit does not hold before that.
	if !r.founds(name) {
		order.Limit = &protocol.Limit{AnyRestart: true, Stops: true}
	}
	report, err := r.order(ctx, name, order, first, true)
	if err := r.judge(name, began, report, err); err != nil {
		return err
	}
	r.nodes.update(name, func(n *node) { n.Phase, n.Seen.Revision, n.isFresh = live.Joined, first, true })
	return nil
}
