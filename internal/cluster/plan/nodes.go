package plan

import (
	"maps"
	"slices"

	"slipway/internal/cluster/live"
	"slipway/internal/config/compile"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/protocol"
	"slipway/internal/provider"
	"slipway/internal/state"
)

// Node is a node as it was seen, and what the target makes of it.
type Node struct {
	live.Node
	// Stays is set if the target has the node. Wanted is then the machine that it asks for.
	Stays  bool
	Wanted provider.Machine
	// Turn is set if an earlier run has begun on the node.
	Turn *state.Turn
}

// ShapeDrift lists the keys of the shape in which the machine differs from the wanted one.
func (n Node) ShapeDrift() []string {
	// Only a cloud can tell the shape of a machine that does not answer.
	if n.IsSilent() && n.ID == "" {
		return nil
	}
	var keys []string
	for key := range merged(n.Shape, n.Wanted.Shape) {
		if n.Shape[key] != n.Wanted.Shape[key] {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

func merged(a, b map[string]string) map[string]string {
	both := maps.Collect(maps.All(a))
	maps.Copy(both, b)
	return both
}

// Names lists the nodes' names.
func Names(nodes []Node) []string {
	var names []string
	for _, n := range nodes {
		names = append(names, n.Name)
	}
	return names
}

// assign fills in the plan's Nodes: those that stay, pool by pool, and then those that go.
func (p *planner) assign() {
	for _, pool := range p.target.Pools {
		for _, wanted := range p.staying(pool) {
			p.Nodes = append(p.Nodes, p.nodeFor(pool, wanted))
		}
	}
	planned := Names(p.Nodes)
	for _, n := range p.seen.Nodes {
		if !slices.Contains(planned, n.Name) {
			p.Nodes = append(p.Nodes, Node{Node: n})
		}
	}
	// An interrupted removal may have left a Node whose machine is gone.
	planned = Names(p.Nodes)
	for _, name := range slices.Sorted(maps.Keys(p.seen.NodeObjects)) {
		object := p.seen.NodeObjects[name]
		if pool := object.Labels[protocol.PoolLabel]; pool != "" && !slices.Contains(planned, name) {
			n := live.NodeOn(provider.Machine{Name: name, Pool: pool}, live.Absent)
			n.Object = object
			p.Nodes = append(p.Nodes, Node{Node: n})
		}
	}
}

// staying chooses among the machines of an interrupted surge. Those that serve come first, and of them the successors.
func (p *planner) staying(pool compile.Pool) []provider.Machine {
	machines := p.seen.Assigned[pool.Name]
	if pool.MaxSurge == "" || len(machines) <= pool.Most {
		return machines
	}
	rank := func(wanted provider.Machine) int {
		seen, _ := p.seen.Nodes.Find(wanted.Name)
		wanted.Shape = merged(wanted.Shape, pool.Shape)
		switch {
		case !kubeobj.IsReady(seen.Object) || seen.Object.Spec.Unschedulable:
			return 2
		case Node{Node: seen, Wanted: wanted}.ShapeDrift() != nil:
			return 1
		default:
			return 0
		}
	}
	return slices.SortedStableFunc(slices.Values(machines), func(a, b provider.Machine) int { return rank(a) - rank(b) })[:pool.Most]
}

func (p *planner) nodeFor(pool compile.Pool, wanted provider.Machine) Node {
	wanted.UserData, wanted.Shape = pool.UserData, merged(wanted.Shape, pool.Shape)
	seen, exists := p.seen.Nodes.Find(wanted.Name)
	n, launcher := Node{Node: seen, Stays: true, Wanted: wanted}, p.launcherOf(pool.Name)
	if !exists {
		n.Node = launcher.unseen(wanted)
	} else if n.IsSilent() && !launcher.isOnItsWay(n) {
		p.Unreachable = append(p.Unreachable, Unreachable{Node: n.Name, Cause: n.Cause.Error()})
	}
	n.Wanted.Shape = launcher.shapeFor(n)
	return n
}

func reportOf(n Node) protocol.Report {
	return kubeobj.Annotation[protocol.Report](n.Object, protocol.ReportAnnotation)
}

// members returns the nodes that a pool is to have, as far as each of keep chooses them.
func (p *planner) members(pool string, keep ...func(Node) bool) []Node {
	var members []Node
	for _, n := range p.Nodes {
		if !n.Stays || n.Pool != pool {
			continue
		}
		if state, hasMovedOn := p.committed[n.Name]; hasMovedOn {
			n.Seen = state
		}
		if !slices.ContainsFunc(keep, func(keeps func(Node) bool) bool { return !keeps(n) }) {
			members = append(members, n)
		}
	}
	return members
}

// isFounding is true of a new cluster's founder, which is added again until its apply has seen it Ready.
func (p *planner) isFounding(n Node) bool { return p.New && n.Name == p.seen.Record.Founder }

// hasLeftEtcd is true of a control-plane node whose removal or replacement was interrupted halfway.
func (p *planner) hasLeftEtcd(n Node) bool {
	return n.IsControlPlane() && p.seen.Etcd.Lacks(n.Address)
}

func (p *planner) needsNewMachine(n Node) bool {
	return n.IsJoined() && (n.ShapeDrift() != nil || p.hasLeftEtcd(n))
}
