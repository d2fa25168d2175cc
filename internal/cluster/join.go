package cluster

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"slipway/internal/artifact"
	"slipway/internal/cluster/plan"
	"slipway/internal/cluster/rollout"
	"slipway/internal/config/compile"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/provider"
	"slipway/internal/state"
	"slipway/internal/sys/diff"
)

func (p planner) planAdditions(pool *compile.Pool) {
	nodes := p.membersWhere(pool, func(n *node) bool {
		return n.unreachable == nil && (!n.isMember() || (p.New && n.Name == p.record.Founder))
	})
	if len(nodes) == 0 {
		return
	}
	step := plan.Step{Action: plan.Add, Pool: pool.Name, Nodes: namesOf(nodes), Disruption: plan.Reload, Reason: "the pool has too few nodes"}
	if pool.Revision.IsControlPlane() {
		step.Batch = 1
	}
	for _, n := range nodes {
		line := diff.Line{Op: diff.Plus, What: "node " + n.Name, Note: "Kubernetes " + pool.Revision.Kubernetes}
		if !n.absent {
			line.Op, line.Note = diff.Tilde, "has not joined yet"
		}
		step.Changes = append(step.Changes, line)
		p.needWholeStore(n)
	}
	for _, hook := range pool.Revision.Hooks {
		step.Changes = append(step.Changes, diff.Line{Op: diff.Plus, What: "hook " + hook.Name, OneWay: true})
	}
	p.add(step, func(r *run, ctx context.Context) error { return r.addNodes(ctx, pool, nodes) })
}

// needWholeStore asks for what every pool needs, so that one node image serves all.
func (ch *Change) needWholeStore(n *node) {
	for _, pool := range ch.target.Pools {
		ch.need(n, pool.Revision, nil)
	}
}

// makeFirstMachines makes a new cluster's control plane exist, so that every
// node can be told its addresses, and decides once which node founds it.
func (r *run) makeFirstMachines(ctx context.Context) error {
	controlPlane := r.members[revision.ControlPlanePool]
	if !slices.Contains(namesOf(controlPlane), r.record.Founder) {
		if err := r.update(func(record *state.Record) { record.Founder = controlPlane[0].Name }); err != nil {
			return err
		}
	}
	reachable := slices.DeleteFunc(slices.Clone(controlPlane), func(n *node) bool { return n.unreachable != nil })
	return rollout.Each(reachable, func(n *node) error { return r.makeMachine(ctx, n) })
}

// makeMachine creates the machine. One that never joined and does not fit is made anew.
func (r *run) makeMachine(ctx context.Context, n *node) error {
	if !n.absent && (n.isMember() || n.misfits() == nil) {
		return nil
	}
	r.reporter.Progress(n.Name, "creating the machine")
	if r.cloud != nil {
		if _, err := r.publishBoot(ctx, r.target.Pool(n.Pool)); err != nil {
			return err
		}
	}
	if !n.absent {
		if err := r.provider.Destroy(ctx, n.Machine, provider.Removal{KeepEtcd: true}); err != nil {
			return err
		}
	}
	machine, err := r.provider.Create(ctx, n.wanted)
	if err != nil {
		return r.failure(n, "could not be created", time.Now(), err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	n.Machine, n.absent, n.seen = machine, false, protocol.Observation{Revision: &revision.Revision{}}
	return nil
}

func (r *run) addNodes(ctx context.Context, pool *compile.Pool, nodes []*node) error {
	if !pool.Revision.IsControlPlane() {
		return rollout.Each(nodes, func(n *node) error { return r.addNode(ctx, pool, n) })
	}
	// etcd takes one learner at a time, and needs its founder first.
	if i := slices.Index(namesOf(nodes), r.record.Founder); i > 0 && r.New {
		nodes[0], nodes[i] = nodes[i], nodes[0]
	}
	for _, n := range nodes {
		if err := r.addNode(ctx, pool, n); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) addNode(ctx context.Context, pool *compile.Pool, n *node) error {
	began := time.Now()
	founds := r.New && n.Name == r.record.Founder
	if !r.New && !n.seen.Enrolled {
		if err := r.clearPredecessor(ctx, n); err != nil {
			return r.failure(n, "was not added", began, err)
		}
	}
	if err := r.makeMachine(ctx, n); err != nil {
		return err
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error { return r.setUp(groupCtx, pool, n, founds, began) })
	if founds {
		// The founder cannot become Ready until nodes may read what the others do.
		group.Go(func() error {
			if _, err := r.awaitAPI(groupCtx, 2*apiTimeout); err != nil {
				return err
			}
			return r.grantBasics(groupCtx)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := r.update(func(record *state.Record) { record.Founded = record.Founded || founds }); err != nil {
		return err
	}
	if err := r.mark(ctx, n, pool.Marks); err != nil {
		return err
	}
	r.reporter.Done(n.Name, "Ready after "+since(began))
	return nil
}

func (r *run) setUp(ctx context.Context, pool *compile.Pool, n *node, founds bool, began time.Time) error {
	// A node that failed to join may have been told of a control plane that has since changed.
	if !n.seen.Enrolled || n.seen.Report.Phase == protocol.Failed {
		if err := r.enrol(ctx, pool, n); err != nil {
			return r.failure(n, "failed", began, err)
		}
	}
	var snapshot artifact.Set
	if founds {
		snapshot = r.snapshot
	}
	if err := r.giveFirstRevision(ctx, pool, n, snapshot, began); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	n.seen.Facts.Joined, n.seen.Revision = true, pool.Revision
	r.unchecked = append(r.unchecked, n)
	return nil
}

// giveFirstRevision goes by the direct line, as the API cannot steer a node that has not joined.
func (r *run) giveFirstRevision(ctx context.Context, pool *compile.Pool, n *node, more artifact.Set, began time.Time) error {
	order, err := r.equip(ctx, n, pool.Revision, more)
	if err != nil {
		return r.failure(n, "failed", began, err)
	}
	report, err := r.order(ctx, n, order, pool.Revision, true)
	return r.judge(n, began, report, err)
}
