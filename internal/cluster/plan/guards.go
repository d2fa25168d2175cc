package plan

import (
	"errors"

	"slipway/internal/cluster/live"
	"slipway/internal/config"
	"slipway/internal/node/revision"
	"slipway/internal/state"
)

// guards judge the plan of every command. Each passes what it cannot judge yet: a plan with no target, or with no steps.
var guards = []func(*planner) error{
	(*planner).refuseSplitEtcd,
	(*planner).refuseInterruptedRestore,
	(*planner).refuseStaleState,
	(*planner).refuseLostQuorum,
	(*planner).refuseRotationNodes,
	(*planner).refuseFixedFields,
	(*planner).refuseVersion,
	(*planner).refuseMachines,
	(*planner).refuseEncryption,
	(*planner).refuseSwitch,
	(*planner).refuseOrphans,
}

// Admit runs the guards before there is a plan, so that nothing more is read of a cluster that they refuse. target may be nil.
func Admit(kind state.Kind, target *config.Target, seen *live.Cluster) error {
	return newPlanner(kind, string(kind), target, seen).refuse()
}

func (p *planner) refuse() error {
	for _, guard := range guards {
		if err := guard(p); err != nil {
			return err
		}
	}
	return nil
}

func (p *planner) refuseSplitEtcd() error { return p.seen.Etcd.Disagreement() }

// isRestore marks the one command that needs nothing of the present control plane.
func (p *planner) isRestore() bool { return p.Operation.Kind == state.Restore }

func (p *planner) refuseInterruptedRestore() error {
	if p.seen.Record.IsRestoring() && !p.isRestore() {
		return errors.New("a restore of this cluster was interrupted; run slipway restore again")
	}
	return nil
}

func (p *planner) refuseStaleState() error {
	if p.isRestore() {
		return nil
	}
	return p.seen.StaleState()
}

// refuseLostQuorum lets a change in place through if enough members can be reached: it may be what mends them.
func (p *planner) refuseLostQuorum() error {
	lost := p.seen.LostQuorum()
	if lost == nil || p.isRestore() {
		return nil
	}
	couldAnswer := p.seen.Nodes.Where(func(n live.Node) bool { return n.IsControlPlane() && (n.IsJoined() || n.Phase == live.AgentMissing) })
	if len(couldAnswer) <= p.seen.EtcdSize()/2 {
		return lost
	}
	for _, step := range p.Steps {
		if step.Action == Change && step.Pool == revision.ControlPlanePool {
			break
		}
		if step.Action == Add || step.Action == Recreate || step.Action == Remove {
			return lost
		}
	}
	p.trouble("%v", lost)
	return nil
}

func (p *planner) refuseFixedFields() error {
	if p.target == nil {
		return nil
	}
	return RefuseFixedFields(p.seen.Record, p.seen.Applied, p.target)
}

// refuseVersion leaves out the node that a command gives up, and the workers that a restore has left ahead of the control plane.
func (p *planner) refuseVersion() error {
	if p.target == nil || p.isRestore() {
		return nil
	}
	members := p.seen.Nodes.ControlPlane().Versions()
	isAhead := func(n live.Node) bool {
		own := live.Nodes{n}.Versions()
		return len(own) > 0 && len(members) > 0 && own[0].Compare(members[len(members)-1]) > 0
	}
	staying := *p.seen
	staying.Nodes = p.seen.Nodes.Where(func(n live.Node) bool { return n.Name != p.named && !isAhead(n) })
	return refuseVersions(p.target, &staying)
}
