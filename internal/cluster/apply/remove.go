package apply

import (
	"context"
	"errors"
	"slices"
	"time"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/cluster/plan"
	"slipway/internal/cluster/rollout"
	"slipway/internal/kube"
	"slipway/internal/node/protocol"
	"slipway/internal/provider"
)

func (r *run) removeNodes(ctx context.Context, work plan.RemoveNodes) error {
	return rollout.InBatches(work.Nodes, work.Batch, func(name string) error {
		began := time.Now()
		if err := r.retire(ctx, name, work.DrainTimeout, false); err != nil {
			return r.failure(name, "was not removed", began, err)
		}
		r.Done(name, "removed")
		return nil
	})
}

// retire drains a node and takes it out of etcd, the provider and the API.
func (r *run) retire(ctx context.Context, name string, drainTimeout time.Duration, force bool) error {
	n, founded := r.nodes.get(name), r.Record().Founded
	onlyCopy := r.isOnlyCopy(n)
	if onlyCopy && !n.Stays && founded {
		return errors.New("no other control-plane node has etcd's data; add the new hosts in one apply, and remove this one in the next")
	}
	if err := r.checkQuorum(ctx, n, leaving); err != nil {
		return err
	}
	if !force && (n.IsJoined() || n.IsSilent()) {
		if err := r.drainIfReady(ctx, name, drainTimeout); err != nil {
			return err
		}
	}
	r.nodes.update(name, func(n *node) { n.isRetiring = true })
	if !onlyCopy {
		if err := r.removeMember(ctx, n); err != nil {
			return err
		}
	}
	r.Progress(name, "destroying the machine")
	if !n.IsAbsent() || !r.IsGrouped(n.Pool) {
		how := provider.Removal{KeepEtcd: onlyCopy, Force: force || n.IsSilent(), Shrink: !n.Stays}
		if err := r.Backend.Machines.Destroy(ctx, n.Machine, how); err != nil {
			return err
		}
	}
	r.nodes.update(name, (*node).setAbsent)
	if onlyCopy || !founded {
		return nil
	}
	return r.deleteNode(ctx, name)
}

// clearPredecessor removes what an earlier machine of this name left in the cluster.
func (r *run) clearPredecessor(ctx context.Context, n node) error {
	if r.isOnlyCopy(n) {
		return nil
	}
	if err := r.removeMember(ctx, n); err != nil {
		return err
	}
	if n.IsAbsent() {
		if err := r.Backend.Machines.Destroy(ctx, n.Wanted, provider.Removal{}); err != nil {
			return err
		}
	}
	return r.deleteNode(ctx, n.Name)
}

func (r *run) deleteNode(ctx context.Context, name string) error {
	return r.WithAPI(ctx, func(ctx context.Context, api *kube.Client) error {
		return kube.IgnoreNotFound(api.Core.Nodes().Delete(ctx, name, meta.DeleteOptions{}))
	})
}

func (r *run) destroyMachines(ctx context.Context, work plan.DestroyMachines) error {
	return rollout.Each(work.Machines, func(machine provider.Machine) error {
		return r.Backend.Machines.Destroy(ctx, machine, provider.Removal{Force: true})
	})
}

func (r *run) deleteStaleNodes(ctx context.Context, work plan.DeleteStaleNodes) error {
	if _, err := r.AwaitAPI(ctx, 2*apiTimeout); err != nil {
		return err
	}
	return r.WithAPI(ctx, func(ctx context.Context, api *kube.Client) error {
		// Nodes first: the machine of one that joins meanwhile is then in the second list.
		objects, err := api.Core.Nodes().List(ctx, meta.ListOptions{LabelSelector: protocol.PoolLabel})
		if err != nil {
			return err
		}
		machines, err := r.Machines(ctx)
		if err != nil {
			return err
		}
		kept := slices.Clone(work.Spare)
		for _, machine := range machines {
			kept = append(kept, machine.Name)
		}
		for _, object := range objects.Items {
			if slices.Contains(kept, object.Name) {
				continue
			}
			if err := api.DeleteNodeAndPods(ctx, object.Name); err != nil {
				return err
			}
		}
		return nil
	})
}
