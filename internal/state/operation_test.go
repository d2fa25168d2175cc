package state

import (
	"fmt"
	"strings"
	"testing"
)

func outline(record Record) string {
	var parts []string
	for _, operation := range record.Operations() {
		parts = append(parts, fmt.Sprintf("%s (%s)", operation.Command, operation.Phase))
	}
	return strings.Join(parts, ", ")
}

func TestTheFlagsOfFormat1BecomeOperations(t *testing.T) {
	const roll = `"roll": {"command": "node replace --all", "left": ["a"], "begun": {"a": {"bootID": "b", "capacity": 3}}`
	for flags, want := range map[string]string{
		`"founded": true`:                                           "",
		`"unfinished": true`:                                        "apply (making machines)",
		`"unfinished": true, "rewriting": true`:                     "apply (rewriting)",
		`"unfinished": true, "restoring": true`:                     "restore (making machines)",
		`"unfinished": true, ` + roll + `}`:                         "apply (making machines), node replace --all (changing)",
		`"unfinished": true, ` + roll + `, "endsUnfinished": true}`: "node replace --all (making machines)",
	} {
		record, err := ParseRecord("state", []byte(`{"format": 1, `+flags+`}`))
		if err != nil || outline(*record) != want {
			t.Fatalf("%s: got %q, %v", flags, outline(*record), err)
		}
		if rolling := record.Rolling(); strings.Contains(flags, "roll") && rolling.Roll.Begun["a"].Capacity != 3 {
			t.Errorf("%s: the roll is %+v", flags, rolling.Roll)
		}
	}
}

func TestAnOperationSuspendsWhatItDoesNotFinish(t *testing.T) {
	var record Record
	begin := func(kind Kind, command string, phase Phase, roll *Roll) func() {
		return func() { record.Begin(Operation{Kind: kind, Command: command, Phase: phase, Roll: roll}) }
	}
	for i, step := range []struct {
		do   func()
		want string
	}{
		{begin(NodeCommand, "replace all", MakingMachines, &Roll{}), "replace all (making machines)"},
		{begin(NodeCommand, "reboot a", Changing, nil), "reboot a (changing), replace all (making machines)"},
		{begin(Apply, "apply", Rewriting, nil), "apply (rewriting), replace all (making machines)"},
		{begin(NodeCommand, "replace a", Changing, nil), "replace a (changing), apply (rewriting), replace all (making machines)"},
		{func() { record.End("replace a") }, "apply (rewriting), replace all (making machines)"},
		{begin(Apply, "apply", Changing, nil), "apply (rewriting), replace all (making machines)"},
		{record.Settle, "replace all (changing)"},
		{begin(NodeCommand, "reboot all", Changing, &Roll{}), "reboot all (changing)"},
	} {
		step.do()
		if got := outline(record); got != step.want {
			t.Fatalf("after step %d: %s", i, got)
		}
	}
}
