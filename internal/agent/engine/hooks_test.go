package engine

import (
	"slices"
	"testing"

	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
)

func TestHooksRunAsOftenAsDeclared(t *testing.T) {
	version := func(script string) *revision.Revision {
		return build(hook("once", revision.AfterJoin, revision.Once, script), hook("boot", revision.BeforeJoin, revision.EveryBoot, script),
			hook("first", revision.BeforeJoin, revision.FirstBoot, script))
	}
	n := newNode()
	n.mustApply(t, version("1"), protocol.Done, "")
	n.wantSteps(t, hookSteps, "hook boot", "hook first", "hook once")
	n.mustApply(t, version("1"), protocol.Done, "")
	n.wantSteps(t, hookSteps)

	n.mustRestart(t)
	if err := n.serve(); err != nil { // The agent alone starts again.
		t.Fatal(err)
	}
	n.wantSteps(t, hookSteps, "hook boot")

	for _, script := range []string{"2", "1"} {
		n.mustApply(t, version(script), protocol.Done, "")
		n.wantSteps(t, hookSteps, "hook boot", "hook once")
	}
}

func TestKubeletWaitsForABootHookThatFails(t *testing.T) {
	n := nodeAt(t, build(hook("boot", revision.BeforeJoin, revision.EveryBoot, "1")))
	ledger := n.ledger()
	ledger.Current.Hooks[0].Script = "bad day"
	if err := n.engine().save(ledgerPath, ledger); err != nil {
		t.Fatal(err)
	}
	n.powerCycle()
	if _, err := n.engine().Boot(t.Context()); err == nil || err.Error() != "hook boot failed: bad day" || n.files[paths.KubeletGate].Exists {
		t.Errorf("got %v, and the gate is open: %t", err, n.files[paths.KubeletGate].Exists)
	}
}

func TestWarnOnlyHookWarnsAndTheRestRuns(t *testing.T) {
	n := nodeAt(t, build())
	n.mustApply(t, build(hook("optional", revision.AfterJoin, revision.Once, "bad"), hook("next", revision.AfterJoin, revision.Once, "1"),
		func(r *revision.Revision) { r.Hooks[0].WarnOnly = true }), protocol.Done, "")
	n.wantSteps(t, hookSteps, "hook optional", "hook next")
	if got := n.ledger().Report.Warnings; !slices.Equal(got, []string{"hook optional failed: bad"}) {
		t.Errorf("the warnings are %q", got)
	}
}

func TestHookThatRanBeforeARevertDoesNotRunAgain(t *testing.T) {
	n, first := nodeAt(t, build()), hook("first", revision.AfterJoin, revision.Once, "1")
	n.mustApply(t, build(first, hook("second", revision.AfterJoin, revision.Once, "bad")), protocol.Reverted, "hook second failed: bad")
	n.mustApply(t, build(first, hook("second", revision.AfterJoin, revision.Once, "1")), protocol.Done, "")
	n.wantSteps(t, hookSteps, "hook second")
}
