package cluster

import (
	"context"
	"slices"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/cluster/plan"
	"slipway/internal/kube"
	"slipway/internal/node/protocol"
	"slipway/internal/sys/diff"
)

// planStaleNodes is for a restore. The backup has its Nodes as Ready, so Services would send
// traffic to pods on machines that are gone, and nothing would replace those pods for minutes.
func (ch *Change) planStaleNodes() {
	var planned []string
	for _, members := range ch.members {
		planned = append(planned, namesOf(members)...)
	}
	step := plan.Step{Action: plan.Configure, Subject: "the backup's Nodes", Disruption: plan.Reload,
		Changes: []diff.Line{{Op: diff.Minus, What: "each whose machine is gone", Note: "with its pods"}}}
	ch.add(step, func(r *run, ctx context.Context) error { return r.removeStaleNodes(ctx, planned) })
}

// removeStaleNodes spares the planned nodes, whose machines other steps are making.
func (r *run) removeStaleNodes(ctx context.Context, planned []string) error {
	if _, err := r.awaitAPI(ctx, 2*apiTimeout); err != nil {
		return err
	}
	return r.withAPI(ctx, func(ctx context.Context, client *kube.Client) error {
		// Nodes first: the machine of one that joins meanwhile is then in the second list.
		nodes, err := client.Core.Nodes().List(ctx, meta.ListOptions{LabelSelector: protocol.PoolLabel})
		if err != nil {
			return err
		}
		machines, err := r.machines(ctx)
		if err != nil {
			return err
		}
		kept := slices.Clone(planned)
		for _, machine := range machines {
			kept = append(kept, machine.Name)
		}
		for _, object := range nodes.Items {
			if slices.Contains(kept, object.Name) {
				continue
			}
			if err := client.DeleteNodeAndPods(ctx, object.Name); err != nil {
				return err
			}
		}
		return nil
	})
}
