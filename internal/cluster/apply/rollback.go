package apply

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"slipway/internal/cluster/live"
	"slipway/internal/cluster/observe"
	"slipway/internal/cluster/payload"
	"slipway/internal/cluster/plan"
	"slipway/internal/cluster/rollout"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/protocol"
	"slipway/internal/sys/retry"
	"slipway/internal/sys/text"
)

// rollBack returns the nodes that this apply has changed to their old Revision,
// the last first. remake, if set, then does so for a node that was replaced. Its error is the rest of the message for the user.
func (r *run) rollBack(ctx context.Context, remake func() (outcome string, _ error)) error {
	changes := r.undo.changes()
	isOneWay := slices.ContainsFunc(changes, func(c nodeChange) bool { return c.changed && c.OneWay })
	var troubles []error
	if !isOneWay {
		troubles = append(troubles, r.restoreBoots(ctx))
	}
	var returned, kept []string
	for _, change := range slices.Backward(changes) {
		switch {
		case !change.changed:
		case change.OneWay:
			kept = append(kept, change.Name)
		default:
			err := r.returnNode(ctx, change)
			r.undo.update(change.id, func(c *nodeChange) { c.unhealthy = err != nil })
			troubles = append(troubles, err)
			if err == nil {
				returned = append(returned, change.Name)
			}
		}
	}
	if !isOneWay && errors.Join(troubles...) == nil {
		r.removeUnusedPayloads(ctx)
	}
	var outcome string
	var unmade error
	if remake != nil {
		outcome, unmade = remake()
	}
	var sentences []string
	if outcome != "" {
		sentences = append(sentences, outcome)
	}
	if returned != nil {
		sentences = append(sentences, fmt.Sprintf("%s that had the change went back: %s.", plan.Count(len(returned), "node"), strings.Join(returned, ", ")))
	}
	if kept != nil {
		kept = slices.Compact(slices.Sorted(slices.Values(kept)))
		sentences = append(sentences, fmt.Sprintf("The change is one-way, so it stays on %s; mend the spec and apply again.", strings.Join(kept, ", ")))
	}
	if unmade == nil && r.isHealthy(ctx) {
		sentences = append(sentences, "The cluster is healthy.")
	} else {
		sentences = append(sentences, "The cluster needs a look; see slipway check, slipway status and slipway logs.")
	}
	return errors.Join(append(troubles, unmade, sentence(strings.Join(sentences, " ")))...)
}

func (r *run) restoreBoots(ctx context.Context) (err error) {
	boots, _ := r.undo.stored()
	for _, earlier := range boots {
		err = errors.Join(err, r.Backend.BootStore.PutBoot(ctx, earlier))
	}
	return err
}

// removeUnusedPayloads is best effort: the next plan shows one that is left, if it holds an old secret.
func (r *run) removeUnusedPayloads(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	_, stored := r.undo.stored()
	for _, unused := range stored {
		wasThere := slices.ContainsFunc(r.Seen.Payloads, func(p live.Payload) bool { return p.Pool == unused.Pool && p.ID == unused.ID })
		if r.Seen.Payloads != nil && !wasThere {
			_ = payload.Of(r.Client).Remove(ctx, unused.Pool, unused.ID)
		}
	}
}

// hasFailingChecks reports whether one has failed that did not stop the run. Of a node's changes, the last counts.
func (r *run) hasFailingChecks() bool {
	fails := map[string]bool{}
	for _, change := range r.undo.changes() {
		fails[change.Name] = len(change.excused) > 0
	}
	return r.needsLook.Load() || slices.Contains(slices.Collect(maps.Values(fails)), true)
}

// isHealthy goes by the trials that the touched nodes have just passed, and by a look at all Nodes.
func (r *run) isHealthy(ctx context.Context) bool {
	if r.hasFailingChecks() || slices.ContainsFunc(r.undo.changes(), func(c nodeChange) bool { return c.unhealthy }) {
		return false
	}
	return len(r.Plan.Unreachable) == 0 && retry.For(ctx, 10*time.Second, time.Second, func(ctx context.Context) error {
		objects, err := observe.NodeObjects(ctx, r.Client)
		if err != nil {
			return err
		}
		if away := r.nodes.where(func(n node) bool { return n.IsJoined() && !kubeobj.IsReady(objects[n.Name]) }); len(away) > 0 {
			return errors.New(away[0].Name + " is not Ready")
		}
		return nil
	}) == nil
}

func (r *run) returnNode(ctx context.Context, change nodeChange) error {
	began := time.Now()
	if err := r.drainAndCheck(ctx, r.nodes.get(change.Name), outageOf(change.NodeChange), change.pace); err != nil {
		return r.failure(change.Name, "kept the change", began, err)
	}
	// Going back stops what the change started, and starts what it stopped.
	limit := change.Limit.Union(protocol.Limit{AnyRestart: true, Stops: true})
	report, err := r.deliver(ctx, change.Name, delivery{order: protocol.Order{Revision: change.From, Limit: limit, Undoes: true}})
	if err == nil && limit.Drain {
		err = r.uncordon(ctx, change.Name)
	}
	if err := r.judge(change.Name, began, report, err); err != nil {
		return err
	}
	r.undo.update(change.id, func(c *nodeChange) { c.excused = report.Excused })
	r.Done(change.Name, "went back in "+text.Since(began))
	return nil
}

func (r *run) acknowledgeReverts(ctx context.Context, work plan.AcknowledgeReverts) error {
	// Best effort: the node's condition would stay until the next apply.
	_ = rollout.Each(work.Nodes, func(n live.Node) error { return r.Agent(n.Machine).Acknowledge(ctx, n.Seen.Report.Sequence) })
	return nil
}
