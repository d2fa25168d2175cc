package cluster

import (
	"context"
	"errors"
	"fmt"

	"slipway/internal/revision"
)

// leaveOrders lets nodes that are away catch up by themselves when they return.
func (r *run) leaveOrders(ctx context.Context) error {
	var troubles []error
	for _, away := range r.Unreachable {
		n := r.observed.find(away.Node)
		outlook := "It takes the change when it returns."
		if n.object == nil || r.board.Post(ctx, n.Name, revision.Order{Sequence: n.nextSequence(), Revision: r.target.Pool(n.Pool).Revision.ID}) != nil {
			outlook = "Apply again when it is back."
		}
		troubles = append(troubles, fmt.Errorf("x %s is unreachable: %s\n  %s If it is gone for good, run slipway node replace %[1]s --force.", n.Name, away.Cause, outlook)) //nolint:staticcheck,revive // Sentences for the user.
	}
	return errors.Join(troubles...)
}
