package cluster

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/cluster/plan"
	"slipway/internal/cluster/rollout"
	"slipway/internal/config/compile"
	"slipway/internal/kube"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/provider"
	"slipway/internal/sys/diff"
)

// leavers splits the nodes that go into those that must go before anything
// else, and those that go last, when their workloads have somewhere to move.
func (p planner) leavers() (early, late []*node) {
	staying := slices.Concat(slices.Collect(maps.Values(p.members))...)
	leaving := p.observed.where(func(n *node) bool { return !slices.Contains(staying, n) })
	// An interrupted removal may have left a Node whose machine is gone.
	for _, name := range slices.Sorted(maps.Keys(p.observed.objects)) {
		if object := p.observed.objects[name]; object.Labels[protocol.PoolLabel] != "" && p.observed.find(name) == nil && !slices.Contains(namesOf(staying), name) {
			leaving = append(leaving, &node{Machine: provider.Machine{Name: name, Pool: object.Labels[protocol.PoolLabel]}, absent: true, object: object})
		}
	}
	for _, n := range slices.Backward(leaving) {
		hostIsReused := n.Host != "" && slices.ContainsFunc(staying, func(other *node) bool { return other.absent && other.Address == n.Address })
		// A lone control-plane node runs without leader election, so it must be alone first.
		shrinksToOne := n.isControlPlane() && len(p.members[n.Pool]) == 1 && p.members[n.Pool][0].isMember()
		// A group that is told to shrink would pick its own victims, and drain none.
		groupShrinks := p.isGrouped(n.Pool) && p.target.Pool(n.Pool) != nil
		if hostIsReused || shrinksToOne || groupShrinks {
			early = append(early, n)
		} else {
			late = append(late, n)
		}
	}
	// The dead go first, since the living are needed to vote them out.
	for _, nodes := range [][]*node{early, late} {
		slices.SortStableFunc(nodes, func(a, b *node) int { return rankOf(a) - rankOf(b) })
	}
	return early, late
}

func rankOf(n *node) int {
	if n.isMember() {
		return 1
	}
	return 0
}

func (p planner) planRemovals(nodes []*node) {
	byPool := map[string][]*node{}
	for _, n := range nodes {
		byPool[n.Pool] = append(byPool[n.Pool], n)
	}
	for _, pool := range slices.Sorted(maps.Keys(byPool)) {
		step := plan.Step{Action: plan.Remove, Pool: pool, Nodes: namesOf(byPool[pool]), Batch: 1, Disruption: plan.Replace, Drains: true, Reason: "nodes leave the spec"}
		timeout := p.drainTimeout(pool)
		if wanted := p.target.Pool(pool); wanted != nil {
			step.Batch, timeout = p.batchOf(wanted), wanted.DrainTimeout
		}
		for _, n := range byPool[pool] {
			step.Changes = append(step.Changes, diff.Line{Op: diff.Minus, What: "node " + n.Name, OneWay: true})
		}
		p.add(step, func(r *run, ctx context.Context) error {
			return rollout.InBatches(byPool[pool], step.Batch, func(n *node) error {
				began := time.Now()
				if err := r.retire(ctx, n, timeout, false); err != nil {
					return r.failure(n, "was not removed", began, err)
				}
				r.reporter.Done(n.Name, "removed")
				return nil
			})
		})
	}
}

func (c *Cluster) drainTimeout(pool string) time.Duration {
	if known, ok := c.record.Pools[pool]; ok {
		return known.DrainTimeout
	}
	return compile.DefaultDrainTimeout
}

func (p planner) planReplacements(pool *compile.Pool) {
	nodes := p.membersWhere(pool, func(n *node) bool { return n.isMember() && n.misfits() != nil })
	if len(nodes) == 0 {
		return
	}
	step := plan.Step{Action: plan.ReplaceNodes, Pool: pool.Name, Nodes: namesOf(nodes), Batch: p.batchOf(pool), Disruption: plan.Replace, Drains: true,
		Reason: "only a new machine can change " + strings.Join(nodes[0].misfits(), " and ")}
	for _, n := range nodes {
		for _, misfit := range n.misfits() {
			step.AddLine(n.Name, diff.Line{Op: diff.Tilde, What: misfit, OneWay: true})
		}
		next := pool.Revision.Inherit(n.seen.Revision)
		for _, line := range plan.Describe(n.seen.Revision, next, revision.Diff(n.seen.Revision, next, n.seen.Facts)) {
			step.AddLine(n.Name, line)
		}
		p.needWholeStore(n)
	}
	p.add(step, func(r *run, ctx context.Context) error {
		return rollout.InBatches(nodes, step.Batch, func(n *node) error { return r.replace(ctx, pool, n, false) })
	})
}

func (r *run) replace(ctx context.Context, pool *compile.Pool, n *node, force bool) error {
	if err := r.retire(ctx, n, pool.DrainTimeout, force); err != nil {
		return r.failure(n, "was not replaced", time.Now(), err)
	}
	if r.isGrouped(pool.Name) {
		r.reporter.Done(n.Name, "removed")
		return r.unlessUnproven(ctx, pool, r.fillGroup(ctx, pool, nil))
	}
	return r.addNode(ctx, pool, n)
}

// isOnlyCopy reports whether the node is the one place that has etcd's data.
func (r *run) isOnlyCopy(n *node) bool { return n.isControlPlane() && len(r.peersOf(n)) == 0 }

// retire drains a node and takes it out of etcd, the provider and the API.
func (r *run) retire(ctx context.Context, n *node, drainTimeout time.Duration, force bool) error {
	onlyCopy := r.isOnlyCopy(n)
	if onlyCopy && !slices.Contains(r.members[n.Pool], n) && r.record.Founded {
		return errors.New("no other control-plane node has etcd's data; add the new hosts in one apply, and remove this one in the next")
	}
	if !onlyCopy {
		if err := r.checkQuorumAfterRemoving(ctx, n); err != nil {
			return err
		}
	}
	if !force && (n.isMember() || n.unreachable != nil) {
		if err := r.drainIfReady(ctx, n, drainTimeout); err != nil {
			return err
		}
	}
	if !onlyCopy {
		if err := r.removeMember(ctx, n); err != nil {
			return err
		}
	}
	r.reporter.Progress(n.Name, "destroying the machine")
	if !n.absent || !r.isGrouped(n.Pool) {
		how := provider.Removal{KeepEtcd: onlyCopy, Force: force || n.unreachable != nil, Shrink: !slices.Contains(r.members[n.Pool], n)}
		if err := r.provider.Destroy(ctx, n.Machine, how); err != nil {
			return err
		}
	}
	r.mu.Lock()
	n.absent, n.unreachable, n.seen = true, nil, protocol.Observation{}
	r.mu.Unlock()
	if onlyCopy || !r.record.Founded {
		return nil
	}
	return r.deleteNode(ctx, n)
}

// clearPredecessor removes what an earlier machine of this name left in the cluster.
func (r *run) clearPredecessor(ctx context.Context, n *node) error {
	if r.isOnlyCopy(n) {
		return nil
	}
	if err := r.removeMember(ctx, n); err != nil {
		return err
	}
	if n.absent {
		if err := r.provider.Destroy(ctx, n.wanted, provider.Removal{}); err != nil {
			return err
		}
	}
	return r.deleteNode(ctx, n)
}

func (r *run) deleteNode(ctx context.Context, n *node) error {
	return r.withAPI(ctx, func(ctx context.Context, client *kube.Client) error {
		return kube.IgnoreNotFound(client.Core.Nodes().Delete(ctx, n.Name, meta.DeleteOptions{}))
	})
}
