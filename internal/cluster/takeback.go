package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	core "k8s.io/api/core/v1"

	"slipway/internal/cluster/plan"
	"slipway/internal/node/kubenode"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/sys/retry"
)

// visit is what came of changing one node in this apply.
type visit struct {
	inPlace
	changed, unhealthy bool
	// excused lists the checks that failed on the node before, and still do.
	excused []string
	// seenWell is when the node last passed a look with its change.
	seenWell time.Time
}

func (r *run) visit(part inPlace) *visit {
	r.mu.Lock()
	defer r.mu.Unlock()
	v := &visit{inPlace: part}
	r.journey = append(r.journey, v)
	return v
}

// forget is for a node that was left as it was, and has its turn again.
func (r *run) forget(v *visit) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.journey = slices.DeleteFunc(r.journey, func(other *visit) bool { return other == v })
}

// isOneWay reports whether going back would do more harm than staying.
func (r *run) isOneWay(v *visit) bool {
	return v.seen.Revision.Kubernetes != r.target.Kubernetes.String() || slices.ContainsFunc(v.change.Files, func(f revision.FileChange) bool {
		return f.New != nil && f.New.OneWay != "" && (f.Old == nil || f.Old.Identity() != f.New.Identity())
	})
}

// takeBack returns the nodes that this apply has changed to their old Revision,
// the last first. Its error is the rest of the message for the user.
func (r *run) takeBack(ctx context.Context) error {
	var troubles []error
	var returned, kept []string
	for _, v := range slices.Backward(r.journey) {
		switch {
		case !v.changed:
		case r.isOneWay(v):
			kept = append(kept, v.Name)
		default:
			err := r.returnNode(ctx, v)
			v.unhealthy = err != nil
			if err != nil {
				troubles = append(troubles, err)
			} else {
				returned = append(returned, v.Name)
			}
		}
	}
	var sentences []string
	if returned != nil {
		sentences = append(sentences, fmt.Sprintf("%s that had the change went back: %s.", plan.Count(len(returned), "node"), strings.Join(returned, ", ")))
	}
	if kept != nil {
		sentences = append(sentences, fmt.Sprintf("The change is one-way, so it stays on %s; mend the spec and apply again.", strings.Join(slices.Compact(slices.Sorted(slices.Values(kept))), ", ")))
	}
	if r.isHealthy(ctx) {
		sentences = append(sentences, "The cluster is healthy.")
	} else {
		sentences = append(sentences, "The cluster needs a look; see slipway check, slipway status and slipway logs.")
	}
	return errors.Join(append(troubles, errors.New("  "+strings.Join(sentences, " ")))...)
}

// isHealthy goes by the trials that the touched nodes have just passed, and by a look at all Nodes.
func (r *run) isHealthy(ctx context.Context) bool {
	// On EKS, what fails whatever the node has is in AWS's add-ons.
	if slices.ContainsFunc(r.journey, func(v *visit) bool { return v.unhealthy || (len(v.excused) > 0 && !r.IsHosted()) }) {
		return false
	}
	return len(r.Unreachable) == 0 && retry.For(ctx, 10*time.Second, time.Second, func(ctx context.Context) error {
		objects := map[string]*core.Node{}
		if err := r.listNodes(ctx, objects); err != nil {
			return err
		}
		if away := r.observed.where(func(n *node) bool { return n.isMember() && !kubenode.IsReady(objects[n.Name]) }); len(away) > 0 {
			return errors.New(away[0].Name + " is not Ready")
		}
		return nil
	}) == nil
}

func (r *run) returnNode(ctx context.Context, v *visit) error {
	began := time.Now()
	if err := r.makeWay(ctx, v.inPlace); err != nil {
		return r.failure(v.node, "kept the change", began, err)
	}
	report, err := r.order(ctx, v.node, protocol.Order{Revision: v.seen.Revision.ID}, nil, false)
	if err == nil && v.drain {
		err = r.uncordon(ctx, v.node)
	}
	if err := r.judge(v.node, began, report, err); err != nil {
		return err
	}
	v.excused = report.Excused
	r.reporter.Done(v.Name, "went back in "+since(began))
	return nil
}
