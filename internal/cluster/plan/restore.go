package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"slipway/internal/artifact"
	"slipway/internal/cluster/live"
	"slipway/internal/config"
	"slipway/internal/effect"
	"slipway/internal/node/keyring"
	"slipway/internal/node/revision"
	"slipway/internal/node/systemd"
	"slipway/internal/provider"
	"slipway/internal/state"
	"slipway/internal/sys/diff"
)

// Restore is what sets a restore apart from a new cluster.
type Restore struct {
	// Destroyed are the nodes that do not outlive it.
	Destroyed live.Nodes
	// Files go to the node that starts etcd.
	Files artifact.Set
	// Name is set for a backup that Slipway has found itself. KeepsCopy has that stored with the state, as it may lie on a machine that goes.
	Name      string
	KeepsCopy bool
	// Taken is when the backup was. Survivor is set if it is the data of that node, so that nothing is lost.
	Taken    time.Time
	Survivor string
	// Discards is set if the control plane has data that goes. Keep says how that is kept first.
	Discards bool
	Keep     KeepBackups
	// IsPlain is set if Slipway did not encrypt Secrets then.
	IsPlain bool
	// NewerKeys are the kinds that were rotated since, and stay so.
	NewerKeys []keyring.Kind
	// ReadsRetiredKey is set if its Secrets are under a key that was rotated out.
	ReadsRetiredKey bool
}

// MakeRestore returns the steps that make the control plane anew. seen has only the workers.
func MakeRestore(target *config.Target, seen *live.Cluster, restore Restore) (*Plan, error) {
	// A host can be only one node, so a worker whose host gets another part goes first.
	isReused := func(n live.Node) bool {
		for _, machines := range seen.Assigned {
			if slices.ContainsFunc(machines, func(m provider.Machine) bool { return n.Host != "" && m.Address == n.Address && m.Name != n.Name }) {
				return true
			}
		}
		return false
	}
	rest := *seen
	rest.Nodes = seen.Nodes.Where(func(n live.Node) bool { return !isReused(n) })
	restore.Destroyed = slices.Concat(restore.Destroyed, seen.Nodes.Where(isReused))
	p := newPlanner(state.Restore, "restore", target, &rest)
	p.restore, p.Operation.Phase, p.Operation.Backup = &restore, state.MakingMachines, restore.Name
	plan, err := p.plan()
	if err != nil {
		return nil, err
	}
	for _, n := range restore.Destroyed {
		if n.Host != "" && n.IsSilent() && n.Phase != live.AgentMissing && slices.Contains(Names(p.members(n.Pool)), n.Name) {
			return nil, fmt.Errorf("%s cannot be made anew: %w; bring it back, or take it out of the spec; nothing was changed", n.Name, n.Cause)
		}
	}
	p.planKeeping()
	if restore.Survivor == "" {
		p.warn("the restore takes back all that was written since %s", restore.Taken.Format(time.RFC3339))
	}
	if restore.ReadsRetiredKey {
		p.warn("the backup's Secrets are under a key that was rotated out; it only reads them, until the last stage of rotate encryption, which follows")
	}
	return plan, nil
}

func (p *planner) planKeeping() {
	var lines []effect.Effect
	if p.restore.Discards {
		lines = append(lines, effect.Effect{Op: diff.Plus, What: "snapshot of etcd", Note: "as it is now, kept with the state"})
	}
	if p.restore.Survivor != "" {
		lines = append(lines, effect.Effect{Op: diff.Plus, What: "snapshot of etcd", Note: "all that " + p.restore.Survivor + " has, kept with the state"})
	} else if p.restore.KeepsCopy {
		lines = append(lines, effect.Effect{Op: diff.Plus, What: "copy of the backup", Note: "kept with the state"})
	}
	if lines != nil {
		p.addFirst(p.restore.Keep, lines...)
	}
}

// planDestruction also drops etcd's data where that outlived its machine.
func (p *planner) planDestruction() {
	if p.restore == nil {
		return
	}
	step, work := Step{Action: Configure, Subject: "old machines", Disruption: Replace, Reason: "the backup takes their place"}, DestroyMachines{}
	check := CheckDisks{Disks: map[string]Disk{}}
	for _, n := range p.restore.Destroyed {
		var disk Disk
		if n.IsControlPlane() {
			disk = DiskInReplacement(p.seen, n, p.target.Pool(n.Pool).Revision)
		}
		if n.MayHaveRun() {
			check.Nodes, check.Disks[n.Name] = append(check.Nodes, n), disk
		}
		work.Machines = append(work.Machines, n.Machine)
		if !slices.ContainsFunc(p.Nodes, func(other Node) bool { return other.Stays && other.Wanted.Host == n.Host }) {
			work.Leaving = append(work.Leaving, n.Name)
		}
		step.Changes = append(step.Changes, effect.On(effect.Machine, diff.Minus, n.Name, "with no drain").Final())
		step.Changes = append(step.Changes, disk.Losses(p.seen.Workloads, n)...)
	}
	for _, n := range p.members(revision.ControlPlanePool) {
		if _, isDestroyed := p.restore.Destroyed.Find(n.Name); !isDestroyed {
			work.Machines = append(work.Machines, n.Wanted)
			step.Changes = append(step.Changes, effect.Effect{Op: diff.Minus, What: "etcd's data of " + n.Name, Note: "if any is left", OneWay: true})
		}
	}
	p.Routine[Preparation] = []Work{check}
	p.add(step, work)
}

// planEnrolment is for the workers that outlive a restore. One that was away then is told by the next apply.
func (p *planner) planEnrolment() {
	step := Step{Action: Configure, Subject: "workers that stay", Disruption: Restart, Restarts: []string{systemd.KubeletUnit}, Reason: "they register again"}
	var work EnrolAgain
	for _, n := range p.seen.Nodes {
		if (p.restore != nil && n.IsJoined()) || p.isCutOff(n) {
			work.Nodes = append(work.Nodes, n.Name)
			step.Changes = append(step.Changes, effect.On(effect.Node, diff.Tilde, n.Name, "registers with the new control plane"))
		}
	}
	if work.Nodes != nil {
		p.add(step, work)
	}
}

// isCutOff is true of a worker that knows none of the control plane's addresses.
func (p *planner) isCutOff(n live.Node) bool {
	members := p.seen.Nodes.ControlPlane()
	return !p.New && n.IsJoined() && !n.IsControlPlane() && len(members) > 0 && len(n.Seen.ControlPlane) > 0 &&
		!slices.ContainsFunc(members, func(member live.Node) bool { return slices.Contains(n.Seen.ControlPlane, member.Address) })
}

// planAfterRestore adds what the backup's objects need. It leaves the workers that are not in the spec to an apply, which can see their volumes.
func (p *planner) planAfterRestore(leaving []Node) {
	if leaving != nil {
		p.warn("the restore keeps %s; the next apply removes what is not in the spec", strings.Join(Names(leaving), ", "))
	}
	// The backup has its Nodes as Ready. Services would send traffic to pods on machines that are gone, for minutes.
	p.configure("the backup's Nodes", DeleteStaleNodes{Spare: Names(p.Nodes)},
		effect.Effect{Op: diff.Minus, What: "each whose machine is gone", Note: "with its pods"})
	p.planCatchUp()
	step := Step{Action: Configure, Subject: "workers that do not answer", Disruption: Restart, Restarts: []string{systemd.KubeletUnit},
		Reason: "if they do by then"}
	var work ReachWorkers
	for _, n := range p.seen.Nodes.Where(live.Node.IsSilent) {
		work.Nodes = append(work.Nodes, n.Name)
		step.Changes = append(step.Changes, effect.On(effect.Node, diff.Tilde, n.Name, "stays, with its volumes; it registers again, or DNS moves off it"))
	}
	if work.Nodes != nil {
		p.add(step, work)
	}
}

func (p *planner) planCatchUp() {
	step := Step{Action: Configure, Subject: "keys that were rotated since"}
	if slices.Contains(p.restore.NewerKeys, keyring.CA) {
		step.raise(Restart, "they have the backup's CA")
		step.Changes = append(step.Changes, effect.OnObject(diff.Tilde, "ConfigMap", "kube-system", AuthenticationConfigMap),
			effect.Effect{Op: diff.Tilde, What: "pods that call the API", Note: "are replaced"})
	}
	if slices.Contains(p.restore.NewerKeys, keyring.ServiceAccount) {
		step.Changes = append(step.Changes, effect.Effect{Op: diff.Tilde, What: "Secrets with a token", Note: "get a new one"})
	}
	if step.Changes != nil {
		p.add(step, CatchUpKeys{Kinds: p.restore.NewerKeys})
	}
}
