package apply

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"slipway/internal/cluster/plan"
	"slipway/internal/state"
)

// What the state says of a run: that it has begun, how far it has come, and how it has ended.

// mostOrders is how many numbers a run sets aside for its orders.
const mostOrders = 1_000_000

// begin numbers orders by the clock, so that they are above any that waits unseen in the API. They never go back if the clock does.
func (r *run) begin(work plan.Begin) error {
	newest, _ := r.Seen.NewestOrder()
	first := max(time.Now().UnixMicro(), r.Record().Sequence, newest)
	if err := r.Update(func(record *state.Record) {
		record.Begin(work.Operation)
		record.Sequence = first + mostOrders
		if !work.NotesKeys {
			return
		}
		r.keys.Note(record)
		record.Seal = work.Seal
		if !record.Founded {
			r.noteTarget(record)
		}
	}); err != nil {
		return err
	}
	r.sequence.Store(first)
	return r.witness.Begin()
}

// noteMachines comes before the first machine is made or ended. If the run is interrupted then, the next has work to finish.
func (r *run) noteMachines() error {
	return r.Amend(func(record *state.Record) { record.Operation.Phase = record.Operation.Phase.Max(state.MakingMachines) })
}

// saveTurns stores how far the nodes have come, if the operation is one that goes on from there.
func (r *run) saveTurns(names []string) error {
	if r.Record().Operation.Roll == nil {
		return nil
	}
	return r.Amend(func(record *state.Record) {
		roll := record.Operation.Roll
		for _, name := range names {
			if turn := r.nodes.get(name).Turn; turn != nil {
				roll.Begun[name] = *turn
			} else {
				roll.Left = slices.DeleteFunc(roll.Left, func(left string) bool { return left == name })
				delete(roll.Begun, name)
			}
		}
	})
}

// endOperation keeps one that has left something half done, and says how to go on with a roll.
func (r *run) endOperation(failure error) error {
	present, command := r.Record().Operation, r.Plan.Operation.Command
	switch hasBegun := r.sequence.Load() != 0 && present != nil && present.Command == command; {
	case hasBegun && present.Roll != nil && len(present.Roll.Left) > 0:
		return errors.Join(r.reportUnreachable(plan.ReportUnreachable{Nodes: r.Plan.Unreachable}),
			sentence(fmt.Sprintf("With %s left, slipway %s goes on from here.", plan.Count(len(present.Roll.Left), "node"), command)))
	case failure != nil && (!hasBegun || present.Phase != state.Changing):
		return nil
	default:
		return r.Amend(func(record *state.Record) { record.End(command) })
	}
}

func (r *run) noteTarget(record *state.Record) {
	record.Spec, _ = json.Marshal(r.Target.Spec.Portable()) // It was decoded from text.
	record.Kubernetes, record.Etcd, record.Keyring = r.Target.Kubernetes, r.Target.Etcd, r.Target.Keyring
}

// recordSpec changes a record to that of an apply that has ended well.
func (r *run) recordSpec(record *state.Record) {
	r.noteTarget(record)
	record.Settle()
	record.Input, record.Pools = r.Target.Recorder.ID(), map[string]state.Pool{}
	for _, pool := range r.Target.Pools {
		record.Pools[pool.Name] = state.Pool{Revision: pool.Revision.ID, UserData: pool.UserData, DrainTimeout: pool.DrainTimeout, Marks: pool.Marks,
			Image: pool.Image.ID, ImageParameter: pool.Image.Parameter}
	}
}
