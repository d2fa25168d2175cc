package apply

import (
	"context"
	"fmt"
	"slices"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/cluster/live"
	"slipway/internal/cluster/plan"
	"slipway/internal/cluster/rollout"
	"slipway/internal/kube"
	"slipway/internal/node/protocol"
	"slipway/internal/provider"
)

func (r *run) destroyMachines(ctx context.Context, work plan.DestroyMachines) error {
	return rollout.Each(work.Machines, func(machine provider.Machine) error {
		return r.Backend.Machines.Destroy(ctx, machine, provider.Removal{Force: true})
	})
}

// checkDisks looks again at what machines hold that are about to go with no drain.
func (r *run) checkDisks(ctx context.Context, work plan.CheckDisks) error {
	return rollout.Each(work.Nodes, func(n live.Node) error {
		if err := r.refuseNewLosses(ctx, n, work.Disks[n.Name]); err != nil {
			return fmt.Errorf("x %s was not destroyed: %w", n.Name, err)
		}
		return nil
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
