package plan

import (
	"slipway/internal/cluster/live"
	"slipway/internal/config/compile"
	"slipway/internal/provider"
)

// launcher is whoever makes a pool's machines: the CLI, a group, or Karpenter.
type launcher interface {
	// unseen returns the node of a machine that the provider has assigned, and the observer has not found.
	unseen(provider.Machine) live.Node
	// shapeFor returns the one that a node is to have.
	shapeFor(n Node) map[string]string
	// isOnItsWay reports whether a machine is yet to join by itself, so that its silence is no fault.
	isOnItsWay(Node) bool
	// choosesVictims is set if a pool that is told to shrink would end nodes of its own choice, and drain none.
	choosesVictims() bool
	// planMachines fills the pool, and then replaces the nodes that need a new machine.
	planMachines(*compile.Pool)
	// includeDrift names, in the step that changes objects, the nodes that the launcher then replaces by itself.
	includeDrift(*Step, *compile.Pool, []objectChange)
	// canRemake reports whether a machine like the node's can be made again, once the pool has its new settings.
	canRemake(*compile.Pool, Node) bool
}

func (p *planner) launcherOf(pool string) launcher {
	switch {
	case !p.seen.IsGrouped(pool):
		return byCLI{p}
	case p.target != nil && p.target.Pool(pool) != nil && p.target.Pool(pool).Karpenter:
		return byKarpenter{byGroup{p}}
	default:
		return byGroup{p}
	}
}

func (p *planner) isOnItsWay(n Node) bool { return p.launcherOf(n.Pool).isOnItsWay(n) }
