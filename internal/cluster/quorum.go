package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/sys/retry"
)

// peersOf lists the other control-plane nodes that have joined, reachable or not.
func (r *run) peersOf(n *node) []*node {
	r.mu.Lock()
	defer r.mu.Unlock()
	var peers []*node
	for _, other := range slices.Concat(r.observed.nodes, r.members[revision.ControlPlanePool]) {
		if other != n && other.isControlPlane() && !other.absent && (other.isMember() || other.unreachable != nil) && !slices.Contains(peers, other) {
			peers = append(peers, other)
		}
	}
	return peers
}

// etcdMembers asks the given nodes in turn, until one that has a quorum answers.
func (c *Cluster) etcdMembers(ctx context.Context, nodes []*node) (members []protocol.Member, via *node, err error) {
	err = errors.New("no control-plane node can be reached")
	for _, n := range nodes {
		var answer []protocol.Member
		if n.unreachable != nil {
			continue
		}
		if askErr := c.ask(ctx, n.Machine, nil, &answer, "etcd-members"); askErr != nil && via == nil {
			err = askErr
		} else if askErr == nil {
			members, via, err = answer, n, nil
		}
		if slices.ContainsFunc(answer, func(m protocol.Member) bool { return m.Address == n.Address && m.Healthy }) {
			break
		}
	}
	return members, via, err
}

// vote counts the voters, and those of them other than n that are healthy.
func vote(members []protocol.Member, n *node) (voters, healthyOthers int, votes bool) {
	for _, member := range members {
		switch {
		case member.Learner:
			continue
		case member.Address == n.Address:
			votes = true
		case member.Healthy:
			healthyOthers++
		}
		voters++
	}
	return voters, healthyOthers, votes
}

func (r *run) checkQuorumWithout(ctx context.Context, n *node) error { return r.checkQuorum(ctx, n, 0) }

func (r *run) checkQuorumAfterRemoving(ctx context.Context, n *node) error {
	return r.checkQuorum(ctx, n, 1)
}

// checkQuorum refuses to take a member away that the others cannot do without.
// A member that has just restarted gets a moment to return.
func (r *run) checkQuorum(ctx context.Context, n *node, leaving int) error {
	peers := r.peersOf(n)
	if !n.isControlPlane() || len(peers) == 0 {
		return nil
	}
	return retry.For(ctx, 15*time.Second, time.Second, func(ctx context.Context) error {
		members, _, err := r.etcdMembers(ctx, peers)
		if err != nil {
			return fmt.Errorf("etcd has no quorum without it: %w; bring the other control-plane nodes back, or use slipway restore", err)
		}
		voters, healthy, votes := vote(members, n)
		// Two members have no quorum to keep: any restart is a pause, and growing needs one.
		if needed := (voters-leaving)/2 + 1; votes && healthy < needed && (voters != 2 || healthy == 0) {
			return fmt.Errorf("etcd would lose its quorum: it needs %d healthy members besides this one, and has %d; "+
				"bring the others back first, or replace them with slipway node replace --force", needed, healthy)
		}
		return nil
	})
}

// removeMember takes a node out of etcd, if it is in it.
func (r *run) removeMember(ctx context.Context, n *node) error {
	if !n.isControlPlane() || !r.record.Founded {
		return nil
	}
	// etcd refuses for some seconds after any member has come back.
	return retry.For(ctx, time.Minute, 500*time.Millisecond, func(ctx context.Context) error {
		members, via, err := r.etcdMembers(ctx, r.peersOf(n))
		i := slices.IndexFunc(members, func(m protocol.Member) bool { return m.Name == n.Name || m.Address == n.Address })
		if err != nil || i < 0 {
			return err
		}
		r.reporter.Progress(n.Name, "leaving etcd")
		if n.isMember() {
			_ = r.ask(ctx, n.Machine, nil, nil, "step-down") // Its clients are only the better off for it.
		}
		return r.ask(ctx, via.Machine, nil, nil, "etcd-remove", members[i].Address)
	})
}
