package live

import (
	"errors"
	"slices"
	"time"

	core "k8s.io/api/core/v1"

	"slipway/internal/node/kubeobj"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
	"slipway/internal/provider"
	"slipway/internal/state"
)

// Phase is what the observer has found a node to be. No answer is not the same as nothing there.
type Phase string

const (
	// Absent is a node that has no machine.
	Absent Phase = "absent"
	// Blank is a machine that belongs to no cluster.
	Blank Phase = "blank"
	// Joining is a machine that has its identity, and has not finished its first boot.
	Joining Phase = "joining"
	// Joined is a node that is set up, and answers.
	Joined Phase = "joined"
	// AgentMissing is a machine that has its identity, and has lost the program that would say more.
	AgentMissing Phase = "agent missing"
	// Foreign is a machine that has been put to another use.
	Foreign Phase = "foreign"
	// Unreachable is a machine that gives no answer that holds.
	Unreachable Phase = "unreachable"
)

// Node is all that is known of one node.
type Node struct {
	provider.Machine
	Phase Phase
	// Cause says why the agent of a silent node did not answer.
	Cause error
	// Seen is what its agent said. Its Revision is never nil.
	Seen protocol.Observation
	// Object is nil if the API has no such Node, or is down.
	Object *core.Node
}

// NodeOn returns a node whose agent has said nothing.
func NodeOn(machine provider.Machine, phase Phase) Node {
	return Node{Machine: machine, Phase: phase, Seen: protocol.Observation{Revision: &revision.Revision{}}}
}

// WithObject adds the API's Node. A machine that looks blank while that is Ready gives no answer that holds.
func (n Node) WithObject(object *core.Node, record state.Record) Node {
	n.Object = object
	// A backup has its Nodes as Ready, whatever has become of their machines.
	if n.Phase == Blank && kubeobj.IsReady(object) && !record.IsRestoring() {
		n.Phase, n.Cause = Unreachable, errors.New("its Node is Ready, but the machine has neither its identity nor an agent")
	}
	return n
}

// IsControlPlane reports whether the node is in the control plane's pool.
func (n Node) IsControlPlane() bool { return n.Pool == revision.ControlPlanePool }

// IsJoined reports whether the node is set up, and answers.
func (n Node) IsJoined() bool { return n.Phase == Joined }

// IsAbsent reports whether the node has no machine.
func (n Node) IsAbsent() bool { return n.Phase == Absent }

// IsSilent reports whether the machine is there, and nothing is known of the node on it.
func (n Node) IsSilent() bool {
	return n.Phase == AgentMissing || n.Phase == Foreign || n.Phase == Unreachable
}

// MayHaveRun reports whether the node may hold what workloads, or etcd, have written.
func (n Node) MayHaveRun() bool { return n.IsJoined() || n.IsSilent() }

// IsEmpty reports whether the node is known to run nothing.
func (n Node) IsEmpty() bool { return n.Phase == Absent || n.Phase == Blank }

// IsCorrupt reports whether its member of etcd has other data than the rest.
func (n Node) IsCorrupt() bool { return n.Seen.Etcd != nil && n.Seen.Etcd.Corrupt }

// HasExpired reports whether kubelet's certificate has run out.
func (n Node) HasExpired(now time.Time) bool {
	return !n.Seen.KubeletExpiry.IsZero() && n.Seen.KubeletExpiry.Before(now)
}

// Nodes is a list of them.
type Nodes []Node

// Find returns the node of that name.
func (nodes Nodes) Find(name string) (Node, bool) {
	i := slices.IndexFunc(nodes, func(n Node) bool { return n.Name == name })
	if i < 0 {
		return Node{}, false
	}
	return nodes[i], true
}

// Where returns those that keep chooses.
func (nodes Nodes) Where(keep func(Node) bool) Nodes {
	return slices.DeleteFunc(slices.Clone(nodes), func(n Node) bool { return !keep(n) })
}

// ControlPlane returns the control-plane nodes that have joined and can be reached.
func (nodes Nodes) ControlPlane() Nodes {
	return nodes.Where(func(n Node) bool { return n.IsControlPlane() && n.IsJoined() })
}

// Names lists their names.
func (nodes Nodes) Names() []string {
	var names []string
	for _, n := range nodes {
		names = append(names, n.Name)
	}
	return names
}

// Versions lists the versions of Kubernetes that the joined nodes run, the oldest first.
func (nodes Nodes) Versions() []versions.Kubernetes {
	var found []versions.Kubernetes
	for _, n := range nodes.Where(Node.IsJoined) {
		if version, err := versions.Parse(n.Seen.Revision.Kubernetes); err == nil {
			found = append(found, version)
		}
	}
	slices.SortFunc(found, versions.Kubernetes.Compare)
	return slices.Compact(found)
}
