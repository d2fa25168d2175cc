package apply

import (
	"context"
	"slices"
	"time"

	"slipway/internal/artifact"
	"slipway/internal/cluster/live"
	"slipway/internal/cluster/plan"
	"slipway/internal/cluster/rollout"
	"slipway/internal/config/compile"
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
	return rollout.Each(work.Nodes, func(name string) error {
		n := r.nodes.get(name)
		if !n.IsAbsent() { // It does not fit, and the cluster has never run.
			if err := r.Backend.Machines.Destroy(ctx, n.Machine, provider.Removal{KeepEtcd: true}); err != nil {
				return err
			}
		}
		return r.makeMachine(ctx, n, r.Target.Pool(n.Pool))
	})
}

func (r *run) makeMachine(ctx context.Context, n node, pool *compile.Pool) error {
	r.Progress(n.Name, "creating the machine")
	if err := r.noteMachines(); err != nil {
		return err
	}
	if r.BootStore {
		if _, err := r.publishBoot(ctx, pool, false); err != nil {
			return err
		}
	}
	began := time.Now()
	machine, err := r.Backend.Machines.Create(ctx, n.Wanted)
	if err != nil {
		return r.failure(n.Name, "could not be created", began, err)
	}
	r.nodes.update(n.Name, func(n *node) { n.Node.Node = live.NodeOn(machine, live.Blank) })
	return nil
}

func (r *run) addNodes(ctx context.Context, work plan.AddNodes) error {
	if err := r.noteMachines(); err != nil {
		return err
	}
	add := func(name string) error { return r.addNode(ctx, name, r.Target.Pool(work.Pool), work) }
	if work.Pool != revision.ControlPlanePool {
		return rollout.Each(work.Nodes, add)
	}
	// etcd takes one learner at a time, and needs its founder first.
	names := slices.Clone(work.Nodes)
	if i := slices.Index(names, work.Founder); i > 0 {
		names[0], names[i] = names[i], names[0]
	}
	for _, name := range names {
		if err := add(name); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) addNode(ctx context.Context, name string, pool *compile.Pool, work plan.AddNodes) error {
	began, founds := time.Now(), name == work.Founder
	if err := r.ensureMachine(ctx, name, pool, work); err != nil {
		return err
	}
	// A node that failed to join may have been told of a control plane that has since changed.
	if n := r.nodes.get(name); !n.Seen.Enrolled || n.Seen.Report.Phase == protocol.Failed {
		if err := r.enrol(ctx, name, enrolAs{marks: pool.Marks, founder: founds}); err != nil {
			return r.failure(name, "failed", began, err)
		}
	}
	if err := r.giveFirstRevision(ctx, name, plan.Goal{Revision: pool.Revision}, work, began); err != nil {
		return err
	}
	if founds {
		if err := r.Update(func(record *state.Record) { record.Founded = true }); err != nil {
			return err
		}
	}
	if err := r.mark(ctx, name, pool.Marks); err != nil {
		return err
	}
	r.Done(name, "Ready after "+text.Since(began))
	return nil
}

// ensureMachine leaves a node with a machine that fits, and the cluster with nothing of an earlier one.
func (r *run) ensureMachine(ctx context.Context, name string, pool *compile.Pool, work plan.AddNodes) error {
	n, began := r.nodes.get(name), time.Now()
	if !n.IsAbsent() && n.IsToBeMade() {
		if err := r.roll(ctx, []string{name}, work.Pace, r.removal("made anew", work.Pace, false)); err != nil {
			return err
		}
	} else if work.Clears && n.IsEmpty() {
		if err := r.clearRemains(ctx, name); err != nil {
			return r.failure(name, "was not added", began, err)
		}
	}
	n = r.nodes.get(name)
	if !n.IsAbsent() {
		return nil
	}
	return r.makeMachine(ctx, n, pool)
}

// giveFirstRevision hands the order over on the machine, as the API cannot steer a node that has not joined.
func (r *run) giveFirstRevision(ctx context.Context, name string, first plan.Goal, work plan.AddNodes, began time.Time) error {
	var snapshot artifact.Set
	if name == work.Founder {
		snapshot = work.Restored
	}
	if err := r.provision(ctx, name, first, snapshot); err != nil {
		return r.failure(name, "failed", began, err)
	}
	order := r.nodes.get(name).order
	// The node may finish joining with an earlier order first, and get pods. The limit does not hold before that.
	order.Limit = protocol.Limit{AnyRestart: true, Stops: true}
	if name == work.Founder {
		order.Limit = protocol.NoLimit()
	}
	report, err := r.deliver(ctx, name, delivery{order: order, payload: first.Revision, direct: true})
	if err := r.judge(name, began, report, err); err != nil {
		return err
	}
	r.nodes.update(name, func(n *node) {
		n.Phase, n.Seen.Revision, n.isFresh = live.Joined, first.Revision, true
	})
	return nil
}
