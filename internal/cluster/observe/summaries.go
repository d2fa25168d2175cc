package observe

import (
	"context"
	"slices"
	"time"

	core "k8s.io/api/core/v1"

	"slipway/internal/cluster/client"
	"slipway/internal/cluster/live"
	"slipway/internal/cluster/rollout"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/provider"
)

// samples is how many workers are asked for each digest. One may be out of reach, or have changed just now.
const samples = 3

// Sampled is Settled for a plan that is only shown. Of more workers than askUpTo, it asks a few for each Summary
// in the API, and takes their answer for the others. Those lack all that protocol.Observation.Common drops, but the Report.
func Sampled(ctx context.Context, c *client.Client, askUpTo int) (*live.Cluster, error) {
	return settled(ctx, c, func(ctx context.Context, c *client.Client, cluster *live.Cluster, machines []provider.Machine) {
		workers := slices.DeleteFunc(slices.Clone(machines), func(m provider.Machine) bool { return m.Pool == revision.ControlPlanePool })
		if len(workers) <= askUpTo {
			askAll(ctx, c, cluster, machines)
		} else {
			askSamples(ctx, c, cluster, machines)
		}
	})
}

func askSamples(ctx context.Context, c *client.Client, cluster *live.Cluster, machines []provider.Machine) {
	cluster.NodeObjects, cluster.APIDown = NodeObjects(ctx, c)
	cluster.Nodes = make(live.Nodes, len(machines))
	ask := func(indexes []int) {
		for i, n := range rollout.Map(indexes, func(i int) live.Node { return Node(ctx, c, machines[i]) }) {
			cluster.Nodes[indexes[i]] = n
		}
	}
	var first, deferred, rest []int
	digests, counts := make([]string, len(machines)), map[string]int{}
	for i, machine := range machines {
		digests[i] = usableDigest(machine, cluster.NodeObjects[machine.Name], cluster.Time)
		counts[digests[i]]++
		if digests[i] == "" || counts[digests[i]] <= samples {
			first = append(first, i)
		} else {
			deferred = append(deferred, i)
		}
	}
	ask(first)
	// An answer counts by its own digest, not by the one in the API, which may be behind.
	answers := map[string]protocol.Observation{}
	for _, i := range first {
		if n := cluster.Nodes[i]; digests[i] != "" && n.IsJoined() {
			answers[n.Seen.Summarize(cluster.Time).Digest] = n.Seen.Common()
		}
	}
	for _, i := range deferred {
		seen, isKnown := answers[digests[i]]
		seen.Report = kubeobj.Annotation[protocol.Report](cluster.NodeObjects[machines[i].Name], protocol.ReportAnnotation)
		if isKnown && seen.Report.Revision == seen.Revision.ID {
			cluster.Nodes[i] = live.Node{Machine: machines[i], Phase: live.Joined, Seen: seen}
		} else {
			rest = append(rest, i)
		}
	}
	ask(rest)
}

// usableDigest returns that of a worker's Summary; "" if the node must speak for itself.
func usableDigest(machine provider.Machine, object *core.Node, now time.Time) string {
	summary := kubeobj.Annotation[protocol.Summary](object, protocol.SummaryAnnotation)
	report := kubeobj.Annotation[protocol.Report](object, protocol.ReportAnnotation)
	order := kubeobj.Annotation[protocol.Order](object, protocol.OrderAnnotation)
	isIdle := report.Phase.IsFinal() && report.Sequence >= order.Sequence
	if machine.Pool == revision.ControlPlanePool || !machine.Running || !kubeobj.IsReady(object) || !isIdle || !summary.IsCurrent(now) {
		return ""
	}
	return summary.Digest
}
