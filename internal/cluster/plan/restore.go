package plan

import (
	"fmt"
	"slices"
	"time"

	"slipway/internal/artifact"
	"slipway/internal/effect"
	"slipway/internal/state"

	"slipway/internal/cluster/live"
	"slipway/internal/config"
	"slipway/internal/node/revision"
	"slipway/internal/node/systemd"
	"slipway/internal/sys/diff"
)

// Restore is what sets a restore apart from a new cluster.
type Restore struct {
	// Doomed are the nodes that do not outlive it.
	Doomed   live.Nodes
	Snapshot artifact.File
	// Taken is when the backup was.
	Taken time.Time
	// IsPlain is set if Slipway did not encrypt Secrets then.
	IsPlain bool
}

// OutlivesRestore is false of workers of another version too, which could be newer than the control plane.
func OutlivesRestore(n live.Node, target *config.Target) bool {
	return !n.IsControlPlane() && n.IsJoined() && n.Seen.Revision.Kubernetes == target.Kubernetes.String()
}

// MakeRestore returns the steps that make the control plane anew. seen has only the nodes that outlive that.
func MakeRestore(target *config.Target, seen *live.Cluster, restore Restore) (*Plan, error) {
	p := newPlanner(state.Restore, "restore", target, seen)
	p.restore, p.Operation.Phase = &restore, state.MakingMachines
	plan, err := p.plan()
	if err != nil {
		return nil, err
	}
	for _, n := range restore.Doomed {
		if n.Host != "" && n.IsSilent() && slices.Contains(Names(p.members(n.Pool)), n.Name) {
			return nil, fmt.Errorf("%s cannot be made anew: %w; bring it back, or take it out of the spec; nothing was changed", n.Name, n.Cause)
		}
	}
	if len(restore.Doomed) > 0 {
		p.warn("the restore destroys %v, and with them all that was written since %s", restore.Doomed.Names(), restore.Taken.Format(time.RFC3339))
	}
	return plan, nil
}

// planDestruction also drops etcd's data where that outlived its machine.
func (p *planner) planDestruction() {
	if p.restore == nil {
		return
	}
	step, work := Step{Action: Configure, Subject: "old machines", Disruption: Replace, Reason: "the backup takes their place"}, DestroyMachines{}
	check := CheckDisks{Disks: map[string]Disk{}}
	for _, n := range p.restore.Doomed {
		disk := Disk{Kept: p.seen.KeptDir}
		if pool := p.target.Pool(n.Pool); pool != nil {
			disk = DiskInReplacement(p.seen, n, pool.Revision)
		}
		if n.MayHaveRun() {
			check.Nodes, check.Disks[n.Name] = append(check.Nodes, n), disk
		}
		work.Machines = append(work.Machines, n.Machine)
		step.Changes = append(step.Changes, effect.On(effect.Machine, diff.Minus, n.Name, "with no drain").Final())
		step.Changes = append(step.Changes, disk.Losses(p.seen.Workloads, n)...)
	}
	for _, n := range p.members(revision.ControlPlanePool) {
		if _, isDoomed := p.restore.Doomed.Find(n.Name); !isDoomed {
			work.Machines = append(work.Machines, n.Wanted)
			step.Changes = append(step.Changes, effect.Effect{Op: diff.Minus, What: "etcd's data of " + n.Name, Note: "if any is left", OneWay: true})
		}
	}
	p.Routine[Preparation] = []Work{check}
	p.add(step, work)
}

func (p *planner) planEnrolment() {
	if p.restore == nil {
		return
	}
	step := Step{Action: Configure, Subject: "workers that stay", Disruption: Restart, Restarts: []string{systemd.KubeletUnit}, Reason: "they register again"}
	var work EnrolAgain
	for _, n := range p.seen.Nodes {
		if p.target.Pool(n.Pool) != nil {
			work.Nodes = append(work.Nodes, n.Name)
			step.Changes = append(step.Changes, effect.On(effect.Node, diff.Tilde, n.Name, "registers with the new control plane"))
		}
	}
	if work.Nodes != nil {
		p.add(step, work)
	}
}

// planStaleNodes is needed since the backup has its Nodes as Ready. Services would send
// traffic to pods on machines that are gone, and nothing would replace those pods for minutes.
func (p *planner) planStaleNodes() {
	if p.restore != nil {
		p.configure("the backup's Nodes", DeleteStaleNodes{Spare: Names(p.Nodes)}, effect.Effect{Op: diff.Minus, What: "each whose machine is gone", Note: "with its pods"})
	}
}
