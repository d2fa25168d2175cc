package plan

import (
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"slipway/internal/cluster/live"
	"slipway/internal/config/compile"
	"slipway/internal/effect"
	"slipway/internal/node/keyring"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/node/systemd"
	"slipway/internal/node/versions"
	"slipway/internal/sys/diff"
)

// NodeChange is one node's part in a change in place.
type NodeChange struct {
	Name string
	// From is the Revision that the node had when it was seen, and goes back to.
	From  string
	Limit protocol.Limit
	// OneWay is set if going back would do more harm than staying.
	OneWay bool
	// Disk says which mounts change.
	Disk Disk
	// Enrol is set if the API no longer takes kubelet's certificate.
	Enrol bool
}

// ChangeOf returns what a node needs to take a Revision.
func ChangeOf(n live.Node, goal *revision.Revision) NodeChange {
	change, _ := compareNode(n, n.Seen, goal)
	return change
}

// compareNode takes the node to be as seen has it. That differs from how it was seen in the second stage of an upgrade.
func compareNode(n live.Node, seen protocol.Observation, goal *revision.Revision) (NodeChange, []effect.Effect) {
	next := goal.Inherit(seen.Revision)
	change := revision.Diff(seen.Revision, next, seen.Facts)
	part := NodeChange{Name: n.Name, From: n.Seen.Revision.ID, Limit: protocol.LimitFor(seen.Revision, next, change), Disk: DiskInPlace(seen.Revision, next),
		OneWay: n.Seen.Revision.Kubernetes != goal.Kubernetes || n.Seen.Revision.EtcdMinor() != goal.EtcdMinor() ||
			slices.ContainsFunc(change.Files, isOneWay)}
	if change.IsEmpty() && seen.Revision.ID == goal.ID {
		return part, nil
	}
	lines := describe(seen.Revision, next, change)
	if lines == nil {
		lines = []effect.Effect{{Op: diff.Tilde, What: "files that the agent makes"}}
	}
	return part, lines
}

// changing returns the nodes of a pool that can change in place.
func (p *planner) changing(pool string, keep ...func(Node) bool) []Node {
	return p.members(pool, append(keep, func(n Node) bool { return n.IsJoined() && !p.needsNewMachine(n) && !p.isFounding(n) })...)
}

func (p *planner) planChanges(pool *compile.Pool) {
	nodes, states := p.changing(pool.Name), map[string]protocol.Observation{}
	for _, n := range nodes {
		p.warnOf(n)
	}
	for _, goal := range stages(pool.Revision, nodes) {
		p.planStage(pool, ChangeNodes{Goal: p.goal(goal)}, nodes, states)
	}
}

// planCommit takes nodes to a Revision at which they stay, whatever fails later.
func (p *planner) planCommit(pool *compile.Pool, goal *revision.Revision, nodes []Node) {
	if goal.ID == pool.Revision.ID {
		goal = pool.Revision // The other may come from a node, and lack its secrets.
	}
	p.planStage(pool, ChangeNodes{Goal: p.goal(goal), Commits: true}, nodes, p.committed)
}

// planStage adds the step that takes nodes to a Revision. states holds how earlier stages leave them.
func (p *planner) planStage(pool *compile.Pool, work ChangeNodes, nodes []Node, states map[string]protocol.Observation) {
	work.Pace = p.paceOf(pool.Name)
	step, goal := Step{Action: Change, Pool: pool.Name, Batch: work.Batch}, work.Goal.Revision
	for _, n := range nodes {
		seen, hasMovedOn := states[n.Name]
		if !hasMovedOn {
			seen = n.Seen
		}
		part, lines := compareNode(n.Node, seen, goal)
		lines = append(lines, p.upkeep(n, seen, goal, &part)...)
		if lines == nil {
			continue
		}
		step.Nodes, work.Nodes = append(step.Nodes, n.Name), append(work.Nodes, part)
		step.allow(part.Limit)
		if part.Limit.Drain {
			lines = append(lines, p.lostInDrain(n.Name)...)
		}
		lines = append(lines, p.hiddenBy(&step, n.Node, part.Disk)...)
		for _, line := range lines {
			step.addLine(n.Name, line)
		}
		states[n.Name] = p.after(n, goal)
	}
	if work.Nodes != nil {
		step.Changes = append(step.Changes, p.storing(goal)...)
		p.add(step, work)
	}
}

func (p *planner) warnOf(n Node) {
	if n.Seen.Boot.Phase == protocol.Failed {
		p.trouble("%s did not finish booting: %s", n.Name, n.Seen.Boot.Message)
	}
	for _, file := range n.Seen.Overrides {
		p.warn("on %s, %s changes a unit of the spec, and Slipway leaves it in force; move it into the spec, or remove it", n.Name, file)
	}
}

// stages lists the Revisions that a pool goes through. In an upgrade etcd comes
// last and alone: it cannot go back, so nothing that may fail must come with it.
func stages(final *revision.Revision, nodes []Node) []*revision.Revision {
	i := slices.IndexFunc(nodes, func(n Node) bool { return n.Seen.Revision.Minor() != final.Minor() })
	if !final.IsControlPlane() || i < 0 {
		return []*revision.Revision{final}
	}
	old := nodes[i].Seen.Revision
	oldEtcd, _ := old.Component(versions.Etcd)
	newEtcd, _ := final.Component(versions.Etcd)
	first := *final
	first.Components, first.Files = slices.Clone(final.Components), slices.Clone(final.Files)
	first.Components[slices.Index(first.Components, newEtcd)] = oldEtcd
	first.Files[slices.IndexFunc(first.Files, func(f revision.File) bool { return f.Path == newEtcd.KubeadmConfig })], _ = old.File(oldEtcd.KubeadmConfig)
	first.Seal()
	return []*revision.Revision{&first, final}
}

// after is how a node will be once it has a Revision.
func (p *planner) after(n Node, goal *revision.Revision) protocol.Observation {
	seen := protocol.Observation{Revision: goal, Agent: p.seen.Agents[n.Arch], OrderKey: n.Seen.OrderKey,
		KubeletIssuer: p.target.Keyring[keyring.CA].Current.Public[keyring.IssuerID],
		Facts:         revision.Facts{Joined: true, HooksRun: map[string][]string{}}, Store: slices.Collect(maps.Keys(p.target.Needs(goal, n.Arch, nil)))}
	for _, hook := range goal.Hooks {
		seen.Facts.HooksRun[hook.Name] = []string{hook.Digest}
	}
	return seen
}

// upkeep lists what a node needs that is no part of a Revision, and adds that to its change.
func (p *planner) upkeep(n Node, seen protocol.Observation, goal *revision.Revision, part *NodeChange) (lines []effect.Effect) {
	if p.Rotation != nil {
		return p.rotationUpkeep(seen)
	}
	if seen.Agent != p.seen.Agents[n.Arch] {
		lines = append(lines, effect.Effect{Op: diff.Tilde, What: "agent", Note: "becomes this Slipway's"})
	}
	if _, hasMovedOn := p.committed[n.Name]; !hasMovedOn && (seen.OrderKey == nil || !slices.Equal(seen.OrderKey, p.seen.Record.OrderKey)) {
		lines = append(lines, effect.Effect{Op: diff.Tilde, What: "the key that verifies orders"})
	}
	if cause := p.lockedOut(seen, p.target.Keyring); cause != "" {
		part.Enrol, part.Limit = true, part.Limit.Union(protocol.Limit{Restarts: []string{systemd.KubeletUnit}})
		lines = append(lines, effect.Effect{Op: diff.Tilde, What: "kubelet's certificate", Note: cause + ", and is issued anew"})
	}
	for _, stored := range slices.Sorted(maps.Keys(p.need(goal, n.Arch, seen.Store))) {
		if image, _ := url.QueryUnescape(strings.TrimSuffix(path.Base(stored), ".tar")); path.Dir(stored) == paths.ExtraImageDir {
			lines = append(lines, effect.Effect{Op: diff.Plus, What: "image " + image})
		}
	}
	return lines
}

// lockedOut says why the API no longer takes kubelet's certificate, if it does not.
func (p *planner) lockedOut(seen protocol.Observation, rings keyring.Keyring) string {
	ring, isRotated := rings[keyring.CA]
	switch {
	case live.Node{Seen: seen}.HasExpired(p.seen.Time):
		return "has run out"
	case isRotated && !slices.ContainsFunc(ring.Keys(), func(key keyring.Key) bool { return key.IsIssuer(seen.KubeletIssuer) }):
		return "is from a CA that is no longer trusted"
	default:
		return ""
	}
}
