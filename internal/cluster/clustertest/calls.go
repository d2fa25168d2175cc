package clustertest

import (
	"context"
	"errors"
	"fmt"
	"io"

	"slipway/internal/cluster/plan"
)

// FaultKind is how a call goes wrong.
type FaultKind string

// A call is Refused before it has an effect. It may have its effect and its answer be Lost, or the CLI be Killed then.
const (
	Refused FaultKind = "refused"
	Lost    FaultKind = "lost"
	Killed  FaultKind = "killed"
)

// Call is one call of the CLI to the outside. Steps run at the same time, so it goes by name, not by place.
type Call struct {
	Name string
	// Nth counts the calls of that name, from 1.
	Nth    int
	Writes bool
}

// Fault makes one call go wrong.
type Fault struct {
	Call
	Kind FaultKind
}

func (f Fault) String() string { return fmt.Sprintf("%s #%d %s", f.Name, f.Nth, f.Kind) }

// command is one run of the CLI.
type command struct {
	Command
	cancel context.CancelFunc
	killed bool
	calls  []Call
	counts map[string]int
	// streams end with the command, as with a process.
	streams []io.Closer
	// plan is nil until one is being run.
	plan *plan.Plan
}

var errFault = errors.New("connection reset")

// call makes one outside call, with its fault if it has one. effect runs under the lock.
func (w *World) call(ctx context.Context, name string, writes bool, effect func() error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	c := w.command
	if c == nil || c.killed {
		return errFault
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	c.counts[name]++
	made := Call{Name: name, Nth: c.counts[name], Writes: writes}
	c.calls = append(c.calls, made)
	if writes && c.plan == nil && !c.HasNoPlan && !c.Delete {
		w.violate("%s was called before there was a plan", name)
	}
	if c.Refuse != nil && c.Refuse(name) {
		return errFault
	}
	isFaulty := c.Fault.Call == made
	if isFaulty && c.Fault.Kind == Refused {
		return errFault
	}
	err := effect()
	if writes {
		w.step()
	}
	if isFaulty && c.Fault.Kind == Killed {
		c.killed = true
		c.cancel()
	}
	if isFaulty {
		return errFault
	}
	return err
}

// read is call for what changes nothing.
func read[T any](ctx context.Context, w *World, name string, get func() (T, error)) (value T, err error) {
	var got T
	if err = w.call(ctx, name, false, func() (err error) {
		got, err = get()
		return err
	}); err == nil {
		value = got
	}
	return value, err
}
