package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"slipway/internal/cluster/plan"
	"slipway/internal/node/protocol"
)

// leaveOrders lets nodes that are away catch up by themselves when they return.
func (r *run) leaveOrders(ctx context.Context) error {
	var troubles []error
	hasOrder := map[string]bool{}
	for _, away := range r.Unreachable {
		n := r.observed.find(away.Node)
		order := protocol.Order{Sequence: n.nextSequence(), Revision: r.target.Pool(n.Pool).Revision.ID, Skip: r.Skip,
			Unattended: true, ReloadOnly: r.Allowed == plan.Reload}
		// Many at once is for workers, and only after a canary.
		isProven := !n.isControlPlane() && slices.ContainsFunc(r.members[n.Pool], (*node).isMember)
		outlook := "apply again when it is back"
		if n.object != nil && (isProven || !hasOrder[n.Pool]) && r.board.Post(ctx, n.Name, order) == nil {
			outlook, hasOrder[n.Pool] = "it takes the change when it returns, unless that needs a drain", true
		}
		troubles = append(troubles, fmt.Errorf("x %s is unreachable: %s\n  %s; if it is gone for good, run slipway node replace %[1]s --force", n.Name, away.Cause, outlook))
	}
	return errors.Join(troubles...)
}
