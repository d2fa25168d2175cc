package live

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"slipway/internal/node/protocol"
	"slipway/internal/state"
)

// EtcdView is what one control-plane node says of etcd.
type EtcdView struct {
	Node    Node
	Members []protocol.Member
	// Err says why the node's member did not answer.
	Err error
}

func (v EtcdView) find(address string) (protocol.Member, bool) {
	i := slices.IndexFunc(v.Members, func(m protocol.Member) bool { return m.Address == address })
	if i < 0 {
		return protocol.Member{}, false
	}
	return v.Members[i], true
}

// IsHealthy reports whether the node's own member has a leader.
func (v EtcdView) IsHealthy() bool {
	own, _ := v.find(v.Node.Address)
	return own.Healthy
}

// Etcd holds the view of each control-plane node that was asked.
type Etcd []EtcdView

// Best returns the view of a healthy member, else of any that answered.
func (e Etcd) Best() (EtcdView, error) {
	if len(e) == 0 {
		return EtcdView{}, errors.New("no control-plane node can be reached")
	}
	i := slices.IndexFunc(e, EtcdView.IsHealthy)
	if i < 0 {
		i = max(slices.IndexFunc(e, func(v EtcdView) bool { return v.Err == nil }), 0)
	}
	return e[i], e[i].Err
}

// Lacks reports whether etcd is known to have no member at an address.
// Only a healthy member can tell, since any other may remember an old list.
func (e Etcd) Lacks(address string) bool {
	best, _ := e.Best()
	_, isMember := best.find(address)
	return best.IsHealthy() && !isMember
}

// HasDown reports whether a healthy member knows one at an address that is not.
func (e Etcd) HasDown(address string) bool {
	best, _ := e.Best()
	member, isMember := best.find(address)
	return best.IsHealthy() && isMember && !member.Healthy
}

// Has reports whether some view has a member of that name.
func (e Etcd) Has(name string) bool {
	return slices.ContainsFunc(e, func(v EtcdView) bool {
		return slices.ContainsFunc(v.Members, func(m protocol.Member) bool { return m.Name == name })
	})
}

// Disagreement returns an error if a member runs that a healthy one does not know. One that was removed has stopped,
// so these two belong to different clusters, and nothing says which of them has the data.
func (e Etcd) Disagreement() error {
	for _, healthy := range e {
		for _, other := range e {
			if _, isKnown := healthy.find(other.Node.Address); healthy.IsHealthy() && other.Err == nil && !isKnown {
				return fmt.Errorf("etcd's members disagree on their cluster: %s, and %s; one side may be empty, "+
					`so follow the runbook "etcd's members disagree"`, healthy.describe(), other.describe())
			}
		}
	}
	return nil
}

func (v EtcdView) describe() string {
	var names []string
	for _, member := range v.Members {
		names = append(names, cmp.Or(member.Name, member.Address))
	}
	return fmt.Sprintf("%s is in one of %v", v.Node.Name, slices.Sorted(slices.Values(names)))
}

// Troubles has a line for each member that is not healthy, while another is.
func (e Etcd) Troubles() (troubles []string) {
	for _, view := range e {
		if best, _ := e.Best(); best.IsHealthy() && !view.IsHealthy() {
			troubles = append(troubles, fmt.Sprintf("etcd on %s is not healthy: %v; if it stays so, run slipway node replace %[1]s",
				view.Node.Name, cmp.Or(view.Err, errors.New("it has no leader"))))
		}
	}
	return troubles
}

// EtcdSize is the number of etcd's voters, as far as it is known.
func (c *Cluster) EtcdSize() int {
	if best, err := c.Etcd.Best(); err == nil {
		return len(slices.DeleteFunc(slices.Clone(best.Members), func(m protocol.Member) bool { return m.Learner }))
	}
	if c.Record.HasReached(state.MakingMachines) {
		return len(c.Nodes.Where(func(n Node) bool { return n.IsControlPlane() && n.MayHaveRun() }))
	}
	return c.Applied.AllPools()[0].Size()
}

// LostQuorum returns an error if too few of several members run. It says nothing while none of them can be asked.
func (c *Cluster) LostQuorum() error {
	isUnseen := len(c.Etcd) == 0 && slices.ContainsFunc(c.Nodes, func(n Node) bool { return n.IsControlPlane() && n.IsSilent() })
	if c.Hosted || !c.Record.Founded || c.HasAPI() || isUnseen || slices.ContainsFunc(c.Etcd, EtcdView.IsHealthy) {
		return nil
	}
	size, running := c.EtcdSize(), len(slices.DeleteFunc(slices.Clone(c.Etcd), func(v EtcdView) bool { return v.Err != nil }))
	if size < 2 || running > size/2 {
		return nil
	}
	return fmt.Errorf("etcd has lost its quorum: it needs %d of its %d members, and fewer answer; "+
		"bring the others back, or if they are gone for good, run slipway restore latest", size/2+1, size)
}

// FullStore returns an error while etcd refuses all writes.
func (nodes Nodes) FullStore() error {
	for _, n := range nodes.ControlPlane() {
		if store := n.Seen.Etcd; store != nil && store.Full {
			return fmt.Errorf("etcd is full, at %s, and refuses all writes; delete objects, or apply a larger controlPlane.etcd.args.quota-backend-bytes; "+
				"the alarm ends by itself once there is room", store.Usage())
		}
	}
	return nil
}

// StoreTroubles has a line for all that is wrong with etcd's data, with the next step.
func (nodes Nodes) StoreTroubles() (troubles []string) {
	isTight := func(n Node) bool { return n.Seen.Etcd != nil && n.Seen.Etcd.IsTight(n.Seen.Etcd.InUse) }
	if err := nodes.FullStore(); err != nil {
		troubles = append(troubles, err.Error())
	} else if i := slices.IndexFunc(nodes, isTight); i >= 0 {
		troubles = append(troubles, fmt.Sprintf("etcd is nearly full, at %s; delete objects, or apply a larger controlPlane.etcd.args.quota-backend-bytes",
			nodes[i].Seen.Etcd.Usage()))
	}
	for _, n := range nodes.Where(Node.IsCorrupt) {
		troubles = append(troubles, fmt.Sprintf("etcd on %s is corrupt: its data differs from the other members'; run slipway node replace %[1]s --force",
			n.Name))
	}
	return troubles
}

// HasQuorum reports whether some member is known to have a leader.
func (c *Cluster) HasQuorum() bool {
	return slices.ContainsFunc(c.Etcd, EtcdView.IsHealthy) || (len(c.Etcd) == 0 && c.HasAPI())
}
