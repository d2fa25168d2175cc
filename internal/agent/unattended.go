package agent

import (
	"errors"
	"slices"

	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
)

// checkUnattended refuses an order that was left for a node that was away, if it
// needs what only the CLI can do: a drain, or a look at etcd's quorum.
func checkUnattended(order protocol.Order, current, next *revision.Revision) error {
	if !order.Unattended {
		return nil
	}
	change := revision.Diff(current, next.Inherit(current), revision.Facts{Joined: true})
	stops := len(change.Restart)+len(change.Stop)+len(change.Release) > 0
	if change.NeedsDrain() || current.Kubernetes != next.Kubernetes || slices.Contains(change.Restart, versions.Etcd) || (stops && order.ReloadOnly) {
		return errors.New("the change that it missed is too disruptive to make alone; run slipway apply")
	}
	return nil
}
