package protocol

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
)

// Limit is the most that a change may do to a node. The zero value lets no process stop.
type Limit struct {
	// Restarts names the units and components that may restart.
	Restarts []string `json:"restarts,omitempty"`
	// AnyRestart allows all but etcd, whose restart needs a look at the quorum.
	AnyRestart bool `json:"anyRestart,omitempty"`
	// Stops allows units to stop for good.
	Stops bool `json:"stops,omitempty"`
	// Drain says that the node's pods are moved away first.
	Drain   bool `json:"drain,omitempty"`
	Reboot  bool `json:"reboot,omitempty"`
	Upgrade bool `json:"upgrade,omitempty"`
}

// NoLimit allows every change.
func NoLimit() Limit {
	return Limit{AnyRestart: true, Stops: true, Drain: true, Reboot: true, Upgrade: true}
}

// LimitFor returns the least that allows a change from old to next.
func LimitFor(old, next *revision.Revision, change revision.Change) Limit {
	before := old.UnitStates()
	onlyStartsOrGoes := func(name string) bool {
		if revision.IsUnit(name) {
			return slices.Contains(change.Start, name) && before[name] == ""
		}
		return old.ComponentDigest(name) == "" || next.ComponentDigest(name) == ""
	}
	mayRun := func(name string) bool { return before[name] != revision.Off }
	return Limit{
		Restarts: slices.DeleteFunc(slices.Clone(change.Restart), onlyStartsOrGoes),
		Stops:    slices.ContainsFunc(slices.Concat(change.Stop, change.Release), mayRun),
		Drain:    change.NeedsDrain() || (!next.IsControlPlane() && old.Minor() != next.Minor()),
		Reboot:   change.Reboot,
		Upgrade:  old.Kubernetes != next.Kubernetes,
	}
}

// Union returns the least that allows all that either does.
func (l Limit) Union(other Limit) Limit {
	return Limit{
		Restarts:   slices.Compact(slices.Sorted(slices.Values(slices.Concat(l.Restarts, other.Restarts)))),
		AnyRestart: l.AnyRestart || other.AnyRestart,
		Stops:      l.Stops || other.Stops,
		Drain:      l.Drain || other.Drain,
		Reboot:     l.Reboot || other.Reboot,
		Upgrade:    l.Upgrade || other.Upgrade,
	}
}

// StopsEtcd reports whether a control-plane node's member may go down for a while.
func (l Limit) StopsEtcd() bool { return l.Reboot || slices.Contains(l.Restarts, versions.Etcd) }

// Check names what needed asks for beyond the limit, as in "a reboot".
func (l Limit) Check(needed Limit) error {
	beyond := slices.DeleteFunc(slices.Clone(needed.Restarts), func(name string) bool {
		return l.Reboot || slices.Contains(l.Restarts, name) || (l.AnyRestart && name != versions.Etcd)
	})
	switch {
	case needed.Upgrade && !l.Upgrade:
		return errors.New("an upgrade")
	case needed.Reboot && !l.Reboot:
		return errors.New("a reboot")
	case needed.Drain && !l.Drain:
		return errors.New("a drain")
	case len(beyond) > 0:
		return errors.New("a restart of " + strings.Join(beyond, ", "))
	case needed.Stops && !l.Stops && !l.Reboot:
		return errors.New("a unit to stop")
	default:
		return nil
	}
}

// Permits makes the plan's comparison again, of the node as it is now, and refuses what costs more than
// the order's limit. A node that has not joined has no pods to disturb.
func (o Order) Permits(old, next *revision.Revision, facts revision.Facts) error {
	if !facts.Joined {
		return nil
	}
	if excess := o.Limit.Check(LimitFor(old, next, revision.Diff(old, next, facts))); excess != nil {
		return fmt.Errorf("as the node is now, the change needs %w, which the plan did not allow; nothing was changed; run slipway apply", excess)
	}
	return nil
}
