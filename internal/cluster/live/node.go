package live

import (
	"slices"
	"time"

	core "k8s.io/api/core/v1"

	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
	"slipway/internal/provider"
)

// Node is all that is known of one node.
type Node struct {
	provider.Machine
	// Seen is what its agent said. Its Revision is never nil.
	Seen protocol.Observation
	// Unreachable says why Seen is empty, unless the machine is simply new.
	Unreachable error
	// Absent is set while the machine does not exist.
	Absent bool
	// Object is nil if the API has no such Node, or is down.
	Object *core.Node
}

// NodeOn returns a node whose agent has said nothing yet.
func NodeOn(machine provider.Machine) Node {
	return Node{Machine: machine, Seen: protocol.Observation{Revision: &revision.Revision{}}}
}

// IsControlPlane reports whether the node is in the control plane's pool.
func (n Node) IsControlPlane() bool { return n.Pool == revision.ControlPlanePool }

// IsMember reports whether the node has been fully set up, and can be reached.
func (n Node) IsMember() bool { return n.Unreachable == nil && n.Seen.Facts.Joined }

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
	return nodes.Where(func(n Node) bool { return n.IsControlPlane() && n.IsMember() })
}

// Names lists their names.
func (nodes Nodes) Names() []string {
	var names []string
	for _, n := range nodes {
		names = append(names, n.Name)
	}
	return names
}

// Versions lists the versions of Kubernetes that the members run, the oldest first.
func (nodes Nodes) Versions() []versions.Kubernetes {
	var found []versions.Kubernetes
	for _, n := range nodes.Where(Node.IsMember) {
		if version, err := versions.Parse(n.Seen.Revision.Kubernetes); err == nil {
			found = append(found, version)
		}
	}
	slices.SortFunc(found, versions.Kubernetes.Compare)
	return slices.Compact(found)
}
