package state

import "encoding/json"

// firstSequence is above the number of any order of a release that stored none, and below that of any later one.
const firstSequence = 100_000_000_000_000

// fromFormat1 makes Operations of the flags that the record had in their place.
func (r *Record) fromFormat1(data []byte) error {
	var old struct {
		Unfinished, Restoring, Rewriting bool
		Roll                             *struct {
			Roll
			Command string
			// EndsUnfinished is set if Unfinished is only because this command makes machines.
			EndsUnfinished bool
		}
	}
	if err := json.Unmarshal(data, &old); err != nil {
		return err
	}
	if roll := old.Roll; roll != nil {
		r.Begin(Operation{Kind: NodeCommand, Command: roll.Command, Phase: Changing, Roll: &roll.Roll})
		if old.Unfinished && roll.EndsUnfinished {
			r.Operation.Phase, old.Unfinished = MakingMachines, false
		}
	}
	if old.Unfinished {
		r.Begin(Operation{Kind: Apply, Command: "apply", Phase: MakingMachines})
	}
	if old.Rewriting {
		r.Begin(Operation{Kind: Apply, Command: "apply", Phase: Rewriting})
	}
	if old.Restoring {
		r.Begin(Operation{Kind: Restore, Command: "restore", Phase: MakingMachines})
	}
	r.Format, r.Sequence = Format, firstSequence
	return nil
}
