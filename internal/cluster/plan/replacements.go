package plan

import (
	"slices"
	"strings"

	"slipway/internal/config/compile"
	"slipway/internal/effect"
	"slipway/internal/node/shape"
	"slipway/internal/state"
	"slipway/internal/sys/diff"
)

func (p *planner) planReplacements(pool *compile.Pool) {
	nodes := p.members(pool.Name, p.needsNewMachine, func(n Node) bool { return !p.isFounding(n) })
	if len(nodes) == 0 {
		return
	}
	if p.restore != nil {
		p.warn("the restore keeps %s on the present machines; the next apply replaces them", strings.Join(Names(nodes), ", "))
		return
	}
	step := Step{Action: Recreate, Pool: pool.Name, Disruption: Replace, Drains: true}
	// The others may need the vote of one that has left etcd.
	for _, n := range slices.Concat(p.members(pool.Name, p.needsNewMachine, p.hasLeftEtcd), slices.DeleteFunc(nodes, p.hasLeftEtcd)) {
		var causes []string
		for _, key := range n.ShapeDrift() {
			causes = append(causes, shape.Label(key))
		}
		if p.hasLeftEtcd(n) {
			causes = append(causes, "its place in etcd, which it has left")
		}
		if step.Reason == "" {
			step.Reason = "only a new machine can change " + strings.Join(causes, " and ")
		}
		step.Nodes = append(step.Nodes, n.Name)
		for _, cause := range causes {
			step.addLine(n.Name, effect.Effect{Op: diff.Tilde, What: cause, OneWay: true})
		}
		_, lines := compareNode(n.Node, n.Seen, pool.Revision)
		for _, line := range append(lines, p.lostWithMachine(n.Node, DiskInReplacement(p.seen, n.Node, pool.Revision))...) {
			step.addLine(n.Name, line)
		}
		p.needWholeStore(n.Arch)
	}
	work := ReplaceNodes{Back: p.wayBack(pool, step.Nodes[0])}
	if p.seen.Record.HasReached(state.MakingMachines) {
		work.Unproved = Names(p.changing(pool.Name))
	}
	if work.Back != nil {
		step.Changes = append(step.Changes, effect.Effect{Op: diff.Tilde, What: "the first successor", Note: "goes back to the old shape if it fails"})
	}
	p.addReplacement(step, pool, work)
}

// wayBack returns a pool as the last apply left it, if the node is so, and can be made so again.
func (p *planner) wayBack(pool *compile.Pool, name string) *compile.Pool {
	n := p.members(pool.Name, func(n Node) bool { return n.Name == name })[0]
	recorded := p.seen.Record.Pools[pool.Name]
	stored, _ := p.stored(pool.Name, recorded.Revision)
	if p.New || stored.Revision == nil || n.Seen.Revision.ID != stored.ID || n.ShapeDrift() == nil ||
		ChangeOf(n.Node, pool.Revision).OneWay || !p.launcherOf(pool.Name).canRemake(pool, n) {
		return nil
	}
	back := *pool
	back.Revision, back.UserData, back.Marks, back.Shape = stored.Revision, recorded.UserData, recorded.Marks, n.Shape
	return &back
}

// addReplacement has successors come first where the pool asks for that. A node that is given up cannot wait for one.
func (p *planner) addReplacement(step Step, pool *compile.Pool, work ReplaceNodes) {
	work.Pool, work.Nodes, work.Pace = pool.Name, step.Nodes, p.paceOf(pool.Name)
	work.Grouped, work.Surge = p.seen.IsGrouped(pool.Name), pool.MaxSurge != "" && !work.Force
	// All nodes of a new cluster are checked at its end.
	work.Drain, work.Checked = work.Drain && !work.Force, !p.New
	if work.Surge {
		work.Batch = pool.MaxSurge.Of(len(p.members(pool.Name)))
		step.Changes = append(step.Changes, effect.Effect{Op: diff.Plus, What: "each node's successor", Note: "is Ready before the drain"})
	}
	step.Batch = work.Batch
	p.add(step, work)
}
