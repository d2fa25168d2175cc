// Package repair picks the nodes that may be given up for staying NotReady.
package repair

import (
	"cmp"
	"maps"
	"slices"
	"time"

	core "k8s.io/api/core/v1"

	"slipway/internal/node/kubeobj"
	"slipway/internal/node/protocol"
)

// Watch remembers since when it has seen each node NotReady. A Node's own
// time would also count the days for which a cluster was stopped.
type Watch struct{ since map[string]time.Time }

// Suspect is a node, and for how long it has been seen NotReady.
type Suspect struct {
	Node        core.Node
	NotReadyFor time.Duration
}

// Suspects returns, of each pool, the node that has been NotReady the longest. Where more than
// a third are, and more than one, the cause is not in the machines, and it returns none of them.
func (w *Watch) Suspects(nodes []core.Node, now time.Time) (suspects []Suspect) {
	since, sizes, failing := map[string]time.Time{}, map[string]int{}, map[string][]Suspect{}
	for _, node := range nodes {
		pool := node.Labels[protocol.PoolLabel]
		sizes[pool]++
		if kubeobj.IsReady(&node) {
			continue
		}
		since[node.Name] = now
		if earlier, isKnown := w.since[node.Name]; isKnown {
			since[node.Name] = earlier
		}
		failing[pool] = append(failing[pool], Suspect{node, now.Sub(since[node.Name])})
	}
	w.since = since
	if isWidespread(len(since), len(nodes)) {
		return nil
	}
	for _, pool := range slices.Sorted(maps.Keys(failing)) {
		if !isWidespread(len(failing[pool]), sizes[pool]) {
			suspects = append(suspects, slices.MaxFunc(failing[pool], func(a, b Suspect) int { return cmp.Compare(a.NotReadyFor, b.NotReadyFor) }))
		}
	}
	return suspects
}

func isWidespread(failing, all int) bool { return failing > max(1, all/3) }
