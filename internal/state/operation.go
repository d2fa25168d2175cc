package state

import (
	"encoding/json"
	"maps"
	"slices"
	"time"
)

// Kind is the sort of command behind an Operation. A rollback is an apply.
type Kind string

// The kinds of Operation.
const (
	Apply       Kind = "apply"
	Restore     Kind = "restore"
	Rotation    Kind = "rotation"
	NodeCommand Kind = "node command"
)

// Phase says what an Operation may have left half done. Each includes those before it.
type Phase string

// Changing leaves nothing that the next plan does not see by itself. After MakingMachines, every node is yet
// to be checked. After Rewriting, every Secret is yet to be stored as the API servers write it now.
const (
	Changing       Phase = "changing"
	MakingMachines Phase = "making machines"
	Rewriting      Phase = "rewriting"
)

var phases = []Phase{Changing, MakingMachines, Rewriting}

// Max returns the later of two phases.
func (p Phase) Max(other Phase) Phase {
	return phases[max(slices.Index(phases, p), slices.Index(phases, other), 0)]
}

// Operation is a command that has begun to change the cluster, and has not ended.
type Operation struct {
	Kind Kind `json:"kind"`
	// Command is as the user gives it, such as "node reboot --all".
	Command string `json:"command"`
	Phase   Phase  `json:"phase"`
	// Backup names the one that a restore is from, if Slipway can find it again.
	Backup string `json:"backup,omitempty"`
	// Roll is set for a node command for many nodes.
	Roll *Roll `json:"roll,omitempty"`
}

// Roll is how far a node command for many nodes has come, so that the same command goes on from there.
type Roll struct {
	Began time.Time `json:"began"`
	// Left lists the nodes that are not done.
	Left []string `json:"left"`
	// Begun holds those of them that may have had their turn in part.
	Begun map[string]Turn `json:"begun,omitempty"`
}

// Turn is how a node was when its turn began.
type Turn struct {
	BootID string `json:"bootID"`
	// Excused lists the checks that it failed then.
	Excused []string `json:"excused,omitempty"`
	// Machine is the provider's description of one that is to be replaced.
	Machine json.RawMessage `json:"machine,omitempty"`
	// Capacity is its group's from before a surge.
	Capacity int `json:"capacity,omitempty"`
}

// Operations returns copies of the present one and of those that it has suspended, the newest first.
func (r Record) Operations() []Operation {
	all := slices.Clone(r.Suspended)
	if r.Operation != nil {
		all = slices.Insert(all, 0, *r.Operation)
	}
	for i, operation := range all {
		if roll := operation.Roll; roll != nil {
			all[i].Roll = &Roll{Began: roll.Began, Left: slices.Clone(roll.Left), Begun: maps.Collect(maps.All(roll.Begun))}
		}
	}
	return all
}

func (r *Record) setOperations(all []Operation) {
	r.Operation, r.Suspended = nil, nil
	if len(all) > 0 {
		r.Operation, r.Suspended = new(all[0]), all[1:]
	}
}

// Begin makes an operation the present one. It takes over those that it finishes, and suspends the others.
func (r *Record) Begin(next Operation) {
	var suspended []Operation
	for _, earlier := range r.Operations() {
		isGivenUp := earlier.Roll != nil && next.Roll != nil
		if isGivenUp {
			earlier.Roll = nil
		}
		switch {
		case earlier.Command == next.Command, earlier.Roll == nil && (next.Kind == Apply || next.Kind == Restore):
			next.Phase = next.Phase.Max(earlier.Phase)
		case earlier.Roll == nil && earlier.Kind == NodeCommand && earlier.Phase == Changing: // It has left nothing.
		default:
			suspended = append(suspended, earlier)
		}
	}
	r.setOperations(slices.Insert(suspended, 0, next))
}

// End forgets a command's operation. The one that it had suspended is the present one again.
func (r *Record) End(command string) {
	r.setOperations(slices.DeleteFunc(r.Operations(), func(o Operation) bool { return o.Command == command }))
}

// Settle notes that the cluster is as a spec has it. Only a roll still has something to do.
func (r *Record) Settle() {
	rolls := slices.DeleteFunc(r.Operations(), func(o Operation) bool { return o.Roll == nil })
	for i := range rolls {
		rolls[i].Phase = Changing
	}
	r.setOperations(rolls)
}

// HasReached reports whether some operation that has not ended is in a phase, or past it.
func (r Record) HasReached(phase Phase) bool {
	return slices.ContainsFunc(r.Operations(), func(o Operation) bool { return o.Phase.Max(phase) == o.Phase })
}

// IsRestoring keeps an apply from taking an interrupted restore for a new cluster.
func (r Record) IsRestoring() bool { return r.Restoring() != nil }

// Restoring returns the restore that has not ended, or nil.
func (r Record) Restoring() *Operation {
	for _, operation := range r.Operations() {
		if operation.Kind == Restore {
			return &operation
		}
	}
	return nil
}

// Rolling returns the operation that has a Roll, or nil. There is at most one.
func (r Record) Rolling() *Operation {
	for _, operation := range r.Operations() {
		if operation.Roll != nil {
			return &operation
		}
	}
	return nil
}
