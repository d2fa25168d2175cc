package history

import (
	"strings"
	"testing"

	"slipway/internal/state"
)

func TestTheBoundKeepsOldSpecsAndWhatLiesBetween(t *testing.T) {
	good := state.Entry{Result: state.Succeeded, Input: "a"}
	all := Entries{}.With(good).With(state.Entry{Result: state.Failed, Input: "b", OneWay: []string{"entry 2, a hook"}}).With(good)
	for range 3 * MostEntries {
		all = all.With(state.Entry{Result: state.Succeeded, Command: "node reboot --all"})
	}
	if len(all) != MostEntries || all[0].Number != 1 || all[1].Number != 3 || all[MostEntries-1].Number != 3*MostEntries+3 {
		t.Fatalf("there are %d entries: %d, %d ... %d", len(all), all[0].Number, all[1].Number, all[len(all)-1].Number)
	}
	if err := all.RefuseCrossing(all[0]); err == nil || !strings.Contains(err.Error(), "entry 2, a hook") {
		t.Errorf("to entry 1: %v", err)
	}
	if err := all.RefuseCrossing(all[1]); err != nil {
		t.Errorf("to entry 3: %v", err)
	}
	for range MostEntries {
		all = all.With(good)
	}
	if first := all[0].Number; len(all) != MostEntries || first != all[MostEntries-1].Number-MostEntries+1 {
		t.Errorf("there are %d entries, from %d", len(all), first)
	}
}
