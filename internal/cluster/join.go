package cluster

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"slipway/internal/artifact"
	"slipway/internal/compile"
	"slipway/internal/pki"
	"slipway/internal/plan"
	"slipway/internal/provider"
	"slipway/internal/revision"
	"slipway/internal/rollout"
	"slipway/internal/state"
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
		line := plan.Line{Op: plan.Plus, What: "node " + n.Name, Note: "Kubernetes " + pool.Revision.Kubernetes}
		if !n.absent {
			line.Op, line.Note = plan.Tilde, "has not joined yet"
		}
		step.Changes = append(step.Changes, line)
		p.needWholeStore(n)
	}
	for _, hook := range pool.Revision.Hooks {
		step.Changes = append(step.Changes, plan.Line{Op: plan.Plus, What: "hook " + hook.Name, OneWay: true})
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
	return rollout.Each(r.staying(), func(n *node) error { return r.makeMachine(ctx, n) })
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
	n.Machine, n.absent, n.seen = machine, false, revision.Observation{Revision: &revision.Revision{}}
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
	agent, err := r.supply.agent(ctx, n.Arch)
	// A node that failed to join may have been told of a control plane that has since changed.
	if err == nil && (!n.seen.Enrolled || n.seen.Report.Phase == revision.Failed) {
		err = r.enrol(ctx, pool, n)
	}
	if err == nil {
		more := artifact.Set{revision.AgentBinaryPath(agent.SHA256): agent}
		if snapshot, ok := r.snapshot[revision.SnapshotPath]; ok && founds {
			more[revision.SnapshotPath] = snapshot
		}
		err = r.send(ctx, n, revision.AgentPath, pool.Revision, more)
	}
	if err != nil {
		return r.failure(n, "failed", began, err)
	}
	report, err := r.order(ctx, n, revision.Order{Revision: pool.Revision.ID, Agent: agent.SHA256}, pool.Revision, true)
	if err = r.judge(n, began, report, err); err == nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		n.seen.Facts.Joined, n.seen.Revision = true, pool.Revision
	}
	return err
}

// enrol signs a key that the node made itself. There is no join token to leak.
func (r *run) enrol(ctx context.Context, pool *compile.Pool, n *node) error {
	agent, err := r.supply.agent(ctx, n.Arch)
	if err != nil {
		return err
	}
	r.reporter.Progress(n.Name, "booting")
	binary := revision.AgentBinaryPath(agent.SHA256)
	var introduction revision.Introduction
	if err = r.askAgent(ctx, n.Machine, binary, nil, &introduction, "introduce"); errors.Is(err, errNoAgent) {
		if err = r.sendAgent(ctx, n, agent); err == nil {
			err = r.askAgent(ctx, n.Machine, binary, nil, &introduction, "introduce")
		}
	}
	if err != nil {
		return err
	}
	for _, warning := range introduction.Warnings {
		r.reporter.Warn(n.Name + ": " + warning)
	}
	n.seen.Store = introduction.Store
	enrolment, err := r.enrolment(pool, n, introduction.PublicKey)
	if err != nil {
		return err
	}
	return r.askAgent(ctx, n.Machine, binary, enrolment, nil, "enrol")
}

func (r *run) enrolment(pool *compile.Pool, n *node, publicKey []byte) (revision.Enrolment, error) {
	enrolment := revision.Enrolment{ControlPlane: r.controlPlaneAddresses(), PKI: r.keys.Public(), Identity: revision.Identity{
		Format: revision.Format, Cluster: r.Name(), ClusterUID: r.record.UID, Name: n.Name, Pool: n.Pool, Address: n.Address,
		Founder: r.New && n.Name == r.record.Founder, Labels: merged(n.Labels, pool.Marks.Labels), Taints: pool.Marks.TaintTexts(), ProviderID: n.ID}}
	if n.isControlPlane() {
		enrolment.PKI = r.keys
	}
	if r.cloud != nil {
		site, err := r.cloud.Site()
		if err != nil {
			return enrolment, err
		}
		enrolment.Identity.Names = site.Names
	}
	key, err := pki.ParsePublicKey(publicKey)
	if err != nil {
		return enrolment, err
	}
	enrolment.Certificate, err = r.keys.IssueForNode(n.Name, key, r.target.Spec.Kubernetes.CertificateLifetime.Or(compile.DefaultCertificateLifetime))
	return enrolment, err
}
