package plan

import (
	"slices"

	"slipway/internal/artifact"
	"slipway/internal/cluster/live"
	"slipway/internal/seal"
	"slipway/internal/state"
)

// Gather checks the registry, and finds all that the nodes lack, before anything changes.
type Gather struct {
	Needs map[string]map[string]artifact.Key
	// Verifies is unset where making the machines reads every file anyway.
	Verifies bool
}

// CheckDisks refuses to go on if machines that go with no drain hold more than the plan names. The API still takes the present keys then.
type CheckDisks struct {
	Nodes live.Nodes
	Disks map[string]Disk
}

// TakeKeys stores every key that the run needs, before any node gets one.
type TakeKeys struct {
	Seal seal.To
	// Anew stores them even if they are the same.
	Anew bool
}

// Begin writes the state that lets the next command take over from here.
type Begin struct {
	Operation state.Operation
	// NotesKeys also writes the public halves of the keys, and Seal.
	NotesKeys bool
	Seal      seal.To
}

// PrepareMachines makes what all new machines share.
type PrepareMachines struct{}

// Connect comes after the foundation, as only then has a hosted API an address.
type Connect struct{}

// LookAgain is the last look at every changed node.
type LookAgain struct{}

// AwaitDNS waits until cluster DNS answers the nodes that the run has booted.
type AwaitDNS struct{}

// CheckCluster is what must hold before a run counts as done.
type CheckCluster struct {
	// DNS demands that cluster DNS answers every node. It does anyway once machines have been made.
	DNS bool
	// NewNodes checks those that no step has proved, and AllNodes the others too.
	NewNodes, AllNodes bool
}

// CheckRestored tries every check on every node that answers. It comes after the spec is
// recorded: the fault may be in the backup, and only an apply can mend that.
type CheckRestored struct{}

// AcknowledgeReverts tells the nodes that had reverted a change that they now have what is wanted of them.
type AcknowledgeReverts struct {
	Nodes live.Nodes
}

// ReportUnreachable fails the run for the nodes that it has left out.
type ReportUnreachable struct {
	Nodes []Unreachable
	// Warns only names those that are still silent.
	Warns bool
}

func (Gather) kind() string             { return "gather" }
func (CheckDisks) kind() string         { return "check-disks" }
func (TakeKeys) kind() string           { return "take-keys" }
func (Begin) kind() string              { return "begin" }
func (PrepareMachines) kind() string    { return "prepare-machines" }
func (Connect) kind() string            { return "connect" }
func (LookAgain) kind() string          { return "look-again" }
func (AwaitDNS) kind() string           { return "await-dns" }
func (CheckRestored) kind() string      { return "check-restored" }
func (CheckCluster) kind() string       { return "check-cluster" }
func (AcknowledgeReverts) kind() string { return "acknowledge-reverts" }
func (ReportUnreachable) kind() string  { return "report-unreachable" }

// finish judges the steps, and adds the routine around them. Every command's plan ends here.
func (p *planner) finish() (*Plan, error) {
	if err := p.refuse(); err != nil {
		return nil, err
	}
	p.planSnapshot()
	if !p.IsEmpty() {
		p.planPreparation()
		p.planChecks()
	}
	if p.AppliesSpec() {
		reverted := p.seen.Nodes.Where(func(n live.Node) bool { return n.IsJoined() && n.Seen.Revert() != "" })
		p.Routine[Last] = []Work{RecordSpec{}, AcknowledgeReverts{reverted}}
	}
	if p.restore != nil {
		p.Routine[Last] = append(p.Routine[Last], CheckRestored{})
	}
	if p.Operation.Kind != state.NodeCommand {
		p.Routine[Last] = append(p.Routine[Last], ReportUnreachable{Nodes: p.Unreachable, Warns: p.restore != nil})
	}
	return p.Plan, nil
}

func (p *planner) planPreparation() {
	var work []Work
	if p.Operation.Kind != state.Rotation && p.target != nil {
		work = append(work, Gather{Needs: p.Needs, Verifies: !p.New})
	}
	p.Routine[Preparation], work = append(work, p.Routine[Preparation]...), nil
	if p.target != nil {
		work = append(work, TakeKeys{Seal: p.seal(), Anew: Has[SealKeys](p.Plan)})
		p.Routine[Foundation] = []Work{Connect{}}
	}
	if Has[RewriteSecrets](p.Plan) && p.AppliesSpec() {
		p.Operation.Phase = state.Rewriting
	}
	work = append(work, Begin{Operation: p.Operation, NotesKeys: p.AppliesSpec(), Seal: p.seal()})
	if p.MakesMachines() {
		work = append(work, PrepareMachines{})
	}
	p.Routine[Safeguard] = work
}

// seal is what the keys are encrypted to after the plan.
func (p *planner) seal() seal.To {
	if p.AppliesSpec() {
		return SealOf(p.target.Spec)
	}
	return p.seen.Record.Seal
}

func (p *planner) planChecks() {
	if p.Operation.Kind == state.NodeCommand {
		p.Routine[CleanUp] = []Work{AwaitDNS{}} // All else is proved in each node's turn.
		return
	}
	p.Routine[Main] = []Work{LookAgain{}}
	if p.restore != nil {
		return // See CheckRestored.
	}
	p.Routine[CleanUp] = []Work{CheckCluster{
		DNS: Has[ApplyCoreAddons](p.Plan) || slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Drains }),
		// The DNS and the proxy of EKS are AWS's add-ons, which come in their own time.
		NewNodes: !p.seen.Hosted,
		// An apply that did not finish may have added any of them.
		AllNodes: !p.seen.Hosted && !p.New && p.seen.Record.HasReached(state.MakingMachines),
	}}
}
