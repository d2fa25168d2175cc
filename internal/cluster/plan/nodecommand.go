package plan

import (
	"fmt"

	"slipway/internal/cluster/live"
	"slipway/internal/config"
	"slipway/internal/sys/diff"
)

// forOneNode plans for the cluster as it is, so every node stays.
func forOneNode(target *config.Target, seen *live.Cluster) *planner {
	p := newPlanner(target, seen)
	p.OneNode, p.New, p.stage = true, false, Main
	for _, n := range seen.Nodes {
		p.Nodes = append(p.Nodes, Node{Node: n, Stays: true, Wanted: n.Machine})
	}
	return p
}

// MakeReboot returns the step that drains and reboots a node.
func MakeReboot(seen *live.Cluster, n live.Node) (*Plan, error) {
	if n.Unreachable != nil {
		return nil, fmt.Errorf("%s is unreachable: %w", n.Name, n.Unreachable)
	}
	p := forOneNode(nil, seen)
	work := RebootNode{Node: n.Name, Drain: seen.APIDown == nil, DrainTimeout: p.drainTimeout(n.Pool)}
	p.add(Step{Action: Change, Pool: n.Pool, Nodes: []string{n.Name}, Disruption: Reboot, Drains: work.Drain, Reason: "as asked",
		Changes: append([]diff.Line{{Op: diff.Tilde, What: "node " + n.Name}}, p.lostInDrain(n.Name)...)}, work)
	return p.Plan, nil
}

// RefuseReplacement says why a node cannot be replaced, if it cannot.
func RefuseReplacement(n live.Node, force bool) error {
	if n.Unreachable != nil && !force {
		return fmt.Errorf("%s is unreachable, so it cannot be drained: %w; use --force if it is gone for good", n.Name, n.Unreachable)
	}
	return nil
}

// MakeReplacement returns the step that gives a node a new machine, with what the target has for its pool.
func MakeReplacement(target *config.Target, seen *live.Cluster, n live.Node, force bool) (*Plan, error) {
	pool := target.Pool(n.Pool)
	if pool == nil {
		return nil, fmt.Errorf("no apply has finished for pool %s; run slipway apply", n.Pool)
	}
	p := forOneNode(target, seen)
	for i := range p.Nodes {
		if p.Nodes[i].Name == n.Name {
			p.Nodes[i].Wanted.UserData = pool.UserData
		}
	}
	p.needWholeStore(n.Arch)
	lines := append([]diff.Line{{Op: diff.Tilde, What: "node " + n.Name, Note: "gets a new machine", OneWay: true}}, p.lostWithMachine(n.Name)...)
	p.addReplacement(Step{Action: Recreate, Pool: n.Pool, Nodes: []string{n.Name}, Disruption: Replace, Drains: !force, Reason: "as asked", Changes: lines}, pool, force)
	return p.Plan, nil
}
