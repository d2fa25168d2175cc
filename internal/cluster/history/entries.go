// Package history records each run that changes a cluster, and finds the one that a rollback goes to.
package history

import (
	"fmt"
	"slices"
	"strings"

	"slipway/internal/state"
)

// The history keeps the last MostEntries runs. The last KeptSpecs that a rollback can go to are among them, however old.
const (
	MostEntries = 100
	KeptSpecs   = 20
	// mostOneWay bounds what an entry inherits.
	mostOneWay = 20
)

// Entries is a history, the oldest first.
type Entries []state.Entry

func isGood(entry state.Entry) bool { return entry.Result == state.Succeeded && entry.Input != "" }

// With returns the history with a new entry, which gets the next number.
func (all Entries) With(entry state.Entry) Entries {
	entry.Number = 1
	if len(all) > 0 {
		entry.Number = all[len(all)-1].Number + 1
	}
	all = append(slices.Clone(all), entry)
	for len(all) > MostEntries {
		all = all.without(all.leastNeeded())
	}
	return all
}

func (all Entries) leastNeeded() int {
	if good := slices.DeleteFunc(slices.Clone(all), func(e state.Entry) bool { return !isGood(e) }); len(good) > KeptSpecs {
		return 0
	}
	return slices.IndexFunc(all, func(e state.Entry) bool { return !isGood(e) })
}

// without hands an entry's one-way steps on to the next, as a rollback to an older one still crosses them.
func (all Entries) without(i int) Entries {
	if i > 0 {
		all[i+1].OneWay = bounded(slices.Concat(all[i].OneWay, all[i+1].OneWay))
	}
	return slices.Delete(all, i, i+1)
}

func bounded(oneWay []string) []string { return oneWay[:min(len(oneWay), mostOneWay)] }

// Find returns the entry of that number.
func (all Entries) Find(number int) (state.Entry, error) {
	if i := slices.IndexFunc(all, func(e state.Entry) bool { return e.Number == number }); i >= 0 {
		return all[i], nil
	}
	return state.Entry{}, fmt.Errorf("the history has no entry %d; slipway history lists those that it keeps", number)
}

// Goal returns the entry of that number, if a rollback can go to it.
func (all Entries) Goal(number int) (state.Entry, error) {
	entry, err := all.Find(number)
	switch {
	case err != nil || isGood(entry):
		return entry, err
	case entry.Input == "":
		return entry, fmt.Errorf("entry %d is of slipway %s, which takes no spec; choose an apply", number, entry.Command)
	default:
		return entry, fmt.Errorf("entry %d did not succeed; choose one that did", number)
	}
}

// LastGood returns the last entry that applied a spec, and succeeded.
func (all Entries) LastGood() (entry state.Entry, found bool) {
	for _, entry := range slices.Backward(all) {
		if isGood(entry) {
			return entry, true
		}
	}
	return entry, false
}

// HasTriedSince reports whether a run with a spec came after an entry.
func (all Entries) HasTriedSince(entry state.Entry) bool {
	return slices.ContainsFunc(all, func(e state.Entry) bool { return e.Number > entry.Number && e.Input != "" })
}

// Before returns the last good entry that made the cluster something else than present has.
func (all Entries) Before(present state.Entry) (state.Entry, error) {
	// A run with no step found the cluster as the one before it had left it.
	same := present
	for _, entry := range slices.Backward(all) {
		switch {
		case !isGood(entry) || entry.Number >= present.Number:
		case len(same.Steps) == 0 || entry.Input == same.Input:
			same = entry
		default:
			return entry, nil
		}
	}
	return state.Entry{}, fmt.Errorf("the cluster is as entry %d left it, and the history has no earlier spec to go back to", present.Number)
}

// RefuseCrossing names the one-way steps that came after an entry, if any did.
func (all Entries) RefuseCrossing(goal state.Entry) error {
	var crossed []string
	for _, entry := range all {
		if entry.Number > goal.Number {
			crossed = append(crossed, entry.OneWay...)
		}
	}
	if crossed == nil {
		return nil
	}
	return fmt.Errorf("a rollback to entry %d would cross what cannot be undone; nothing was changed:\n  %s\n"+
		"mend the spec and apply it (slipway spec %[1]d prints that entry's), or give --cross-one-way to go back and keep the effects of these steps;\n"+
		"after an upgrade, only slipway restore goes back", goal.Number, strings.Join(bounded(crossed), "\n  "))
}

// Inputs lists the recordings that the entries name.
func (all Entries) Inputs() (ids []string) {
	for _, entry := range all {
		ids = append(ids, entry.Input)
	}
	return ids
}
