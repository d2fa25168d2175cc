package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"slipway/internal/cluster/live"
	"slipway/internal/node/protocol"
	"slipway/internal/sys/retry"
)

// peersOf lists the other control-plane nodes that have joined, reachable or not.
func (r *run) peersOf(n node) live.Nodes {
	return r.nodes.where(func(other node) bool {
		return other.Name != n.Name && other.IsControlPlane() && other.MayHaveRun()
	}).live()
}

// isOnlyCopy reports whether the node is the one place that has etcd's data.
func (r *run) isOnlyCopy(n node) bool { return n.IsControlPlane() && len(r.peersOf(n)) == 0 }

// absence is how a member of etcd goes away.
type absence int

const (
	staying absence = iota
	pausing
	leaving
)

// checkQuorum refuses to take a member away that the others cannot do without.
// A member that has just restarted gets a moment to return.
func (r *run) checkQuorum(ctx context.Context, n node, how absence) error {
	if how == staying || !n.IsControlPlane() {
		return nil
	}
	peers := r.peersOf(n)
	if len(peers) == 0 {
		if !n.Stays && r.Record().Founded {
			return errors.New("no other control-plane node has etcd's data; add the new hosts in one apply, and remove this one in the next")
		}
		return nil
	}
	return retry.For(ctx, 15*time.Second, time.Second, func(ctx context.Context) error {
		etcd, err := r.Etcd(ctx, peers)
		if err != nil {
			return fmt.Errorf("etcd has no quorum without it: %w; bring the other control-plane nodes back, or use slipway restore", err)
		}
		return quorumWithout(etcd.Members, n.Address, how)
	})
}

func quorumWithout(members []protocol.Member, address string, how absence) error {
	voters := slices.DeleteFunc(slices.Clone(members), func(m protocol.Member) bool { return m.Learner })
	if !slices.ContainsFunc(voters, func(m protocol.Member) bool { return m.Address == address }) {
		return nil
	}
	size := len(voters)
	healthy := len(slices.DeleteFunc(voters, func(m protocol.Member) bool { return m.Address == address || !m.Healthy }))
	needed := size/2 + 1
	if how == leaving {
		needed = (size-1)/2 + 1
	}
	// Two members have no quorum to keep: any restart is a pause, and growing needs one.
	if healthy >= needed || (size == 2 && healthy == 1) {
		return nil
	}
	return fmt.Errorf("etcd would lose its quorum: it needs %d healthy members besides this one, and has %d; "+
		"bring the others back first, or replace them with slipway node replace --force", needed, healthy)
}

// removeMember takes a node out of etcd, if it is in it.
func (r *run) removeMember(ctx context.Context, n node) error {
	if !n.IsControlPlane() || !r.Record().Founded {
		return nil
	}
	steppedDown := false
	// etcd refuses for some seconds after any member has come back.
	err := retry.For(ctx, time.Minute, 500*time.Millisecond, func(ctx context.Context) error {
		etcd, err := r.Etcd(ctx, r.peersOf(n))
		i := slices.IndexFunc(etcd.Members, func(m protocol.Member) bool { return m.Name == n.Name || m.Address == n.Address })
		if err != nil || i < 0 {
			return err
		}
		if n.IsEmpty() && etcd.Members[i].Healthy {
			return errors.New("a healthy member of etcd has its name or its address, though its machine has no node; see slipway status")
		}
		r.Progress(n.Name, "leaving etcd")
		if n.IsJoined() {
			// Best effort: stopping its API server first moves clients to another member.
			_ = r.Agent(n.Machine).StepDown(ctx)
			steppedDown = true
		}
		return r.Agent(etcd.Node.Machine).RemoveEtcdMember(ctx, etcd.Members[i].Address)
	})
	if err == nil || !steppedDown {
		return err
	}
	undoing, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	if undoErr := r.Agent(n.Machine).UndoStepDown(undoing); undoErr != nil && ctx.Err() == nil {
		return fmt.Errorf("%w; its kubelet stays stopped until the next apply", err)
	}
	return err
}
