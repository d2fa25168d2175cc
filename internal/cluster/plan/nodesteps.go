package plan

import (
	"fmt"
	"slices"

	"slipway/internal/cluster/live"
	"slipway/internal/config"
	"slipway/internal/effect"
	"slipway/internal/node/protocol"
	"slipway/internal/state"
	"slipway/internal/sys/diff"
)

// forNodeCommand plans for the cluster as it is, so every node stays.
func forNodeCommand(target *config.Target, seen *live.Cluster, choice *Choice) *planner {
	p := newPlanner(state.NodeCommand, choice.String(), target, seen)
	p.New, p.stage, p.named = false, Main, choice.Node
	p.Operation.Roll, p.Unreachable, p.Warnings = choice.Roll, choice.unreachable, slices.Clone(choice.warnings)
	// A run with nothing to do leaves the other as it is.
	if other := choice.givesUp; other != nil && len(choice.Roll.Left) > 0 {
		p.warn("this gives up slipway %s, which has %s left", other.Command, Count(len(other.Roll.Left), "node"))
	}
	for _, n := range slices.Concat(seen.Nodes, choice.Nodes.Where(live.Node.IsAbsent)) {
		planned := Node{Node: n, Stays: true, Wanted: n.Machine}
		if turn, hasBegun := choice.Turn(n.Name); hasBegun {
			planned.Turn = &turn
		}
		p.Nodes = append(p.Nodes, planned)
	}
	return p
}

// paceOfUpkeep lets one named node go on while the API is down, with no drain and no checks.
func (p *planner) paceOfUpkeep(pool string) Pace {
	pace := p.paceOf(pool)
	pace.Drain = p.seen.HasAPI() || p.named == ""
	pace.Checked = pace.Drain
	return pace
}

// MakeReboots returns the steps that drain and reboot nodes.
func MakeReboots(seen *live.Cluster, choice *Choice) (*Plan, error) {
	p := forNodeCommand(nil, seen, choice)
	for _, nodes := range choice.byPool() {
		work := RebootNodes{Nodes: nodes.Names(), Pace: p.paceOfUpkeep(nodes[0].Pool)}
		work.Checked = p.named == "" // The checks are for the sake of the next node.
		step := Step{Action: Change, Pool: nodes[0].Pool, Nodes: work.Nodes, Batch: work.Batch, Disruption: Reboot, Drains: work.Drain, Reason: "as asked"}
		for _, n := range nodes {
			line := effect.On(effect.Node, diff.Tilde, n.Name, "")
			if _, hasBegun := choice.Turn(n.Name); hasBegun {
				line.Note = "only if it has not rebooted since its turn began"
			}
			step.Changes = append(append(step.Changes, line), p.lostInDrain(n.Name)...)
		}
		p.add(step, work)
	}
	return p.finish()
}

// MakeUpdates returns the steps that drain nodes and upgrade the packages that each has named.
func MakeUpdates(seen *live.Cluster, choice *Choice, updates map[string]protocol.Updates) (*Plan, error) {
	p := forNodeCommand(nil, seen, choice)
	for _, nodes := range choice.byPool() {
		work := UpdateNodes{Nodes: nodes.Names(), Pace: p.paceOfUpkeep(nodes[0].Pool), Packages: map[string][]protocol.Package{}}
		step := Step{Action: Change, Pool: nodes[0].Pool, Nodes: work.Nodes, Batch: work.Batch, Disruption: Reboot, Drains: work.Drain,
			Reason: "only if the packages need it"}
		for _, n := range nodes {
			found := updates[n.Name]
			work.Packages[n.Name] = found.Packages
			for _, each := range found.Packages {
				note := each.To
				if each.From != "" {
					note = each.From + " to " + each.To
				}
				step.addLine(n.Name, effect.Effect{Op: opFor(each.From != "", true), What: "package " + each.Name, Note: note, OneWay: true})
			}
			if found.Reboot {
				step.addLine(n.Name, effect.Effect{Op: diff.Tilde, What: "a reboot", Note: "is needed"})
			}
			if len(found.Packages) == 0 && !found.Reboot {
				step.addLine(n.Name, effect.Effect{Op: diff.Tilde, What: "the cordon of an unfinished run", Note: "is lifted after the checks"})
			}
			for _, line := range p.lostInDrain(n.Name) {
				step.addLine(n.Name, line)
			}
		}
		p.add(step, work)
	}
	return p.finish()
}

// MakeReplacements returns the steps that give nodes new machines, with what the target has for their pools.
func MakeReplacements(target *config.Target, seen *live.Cluster, choice *Choice) (*Plan, error) {
	p := forNodeCommand(target, seen, choice)
	for _, nodes := range choice.byPool() {
		pool := target.Pool(nodes[0].Pool)
		if pool == nil {
			return nil, fmt.Errorf("no apply has finished for pool %s; run slipway apply", nodes[0].Pool)
		}
		step := Step{Action: Recreate, Pool: pool.Name, Nodes: nodes.Names(), Disruption: Replace, Drains: !choice.Force, Reason: "as asked"}
		work := ReplaceNodes{Force: choice.Force}
		for _, n := range nodes {
			p.Nodes[slices.IndexFunc(p.Nodes, func(other Node) bool { return other.Name == n.Name })].Wanted.UserData = pool.UserData
			p.needWholeStore(n.Arch)
			if p.isRetired(n, choice) {
				work.Retired = append(work.Retired, n.Name)
				step.Changes = append(step.Changes, effect.On(effect.Node, diff.Tilde, n.Name, "has lost its old machine; the new one is finished"))
				continue
			}
			note := "gets a new machine"
			if p.seen.KeptDir == "/" {
				note = "is reset and joins again; its host keeps its system, and any intruder"
			}
			step.Changes = append(step.Changes, effect.On(effect.Node, diff.Tilde, n.Name, note).Final())
			step.Changes = append(step.Changes, p.lostWithMachine(n, DiskInReplacement(seen, n, pool.Revision))...)
		}
		if _, hasBegun := choice.Turn(nodes[0].Name); hasBegun && seen.IsGrouped(pool.Name) {
			work.Successors = Names(p.members(pool.Name, func(n Node) bool { return !slices.Contains(choice.Roll.Left, n.Name) }))
		}
		p.addReplacement(step, pool, work)
	}
	return p.finish()
}

// isRetired reports whether an earlier run has taken a node's old machine away. A group's successor has another name.
func (p *planner) isRetired(n live.Node, choice *Choice) bool {
	turn, hasBegun := choice.Turn(n.Name)
	if !hasBegun || n.IsAbsent() || p.seen.IsGrouped(n.Pool) {
		return n.IsAbsent()
	}
	return !n.IsSilent() && (!n.IsJoined() || n.Seen.BootID != turn.BootID)
}
