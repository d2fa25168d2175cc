package engine

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/node/systemd"
)

// TestMain fixes the seed. For a wider search, pass -rapid.seed=0 -rapid.checks=1000.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "20", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// slots are the independent parts of a Revision, each with its healthy choices.
var slots = func() [][]option {
	none := func(*revision.Revision) {}
	unitChoices := func(name string) []option {
		return []option{none, unit(name, revision.On, "v1"), unit(name, revision.On, "v2"), unit(name, revision.Off, "v1"),
			unit(name, revision.Triggered, "v1"), unit(name, revision.Triggered, "v2")}
	}
	return [][]option{
		{none, file("/opt/site/deep/a", "1"), file("/opt/site/deep/a", "2"), declare(revision.File{Path: "/opt/site/deep/a", Link: "/etc/motd"})},
		{none, file("/etc/motd", "ours"), declare(revision.File{Path: "/etc/motd", Content: []byte("ours"), Mode: 0o400, Owner: "5:6"})},
		{none, file("/etc/localtime", "zone"), declare(revision.File{Path: "/etc/localtime", Link: "/usr/share/zoneinfo/CET"})},
		{none, file("/run/site/token", "1"), file("/run/site/token", "2")},
		{none, section(hostsFile, "10.0.0.1 a\n"), section(hostsFile, "10.0.0.2 b\n")},
		{none, section("/etc/shared", "ours\n"), file("/etc/shared", "all ours\n")},
		{none, section("/etc/unshared", "ours\n")},
		{none, file(bootFile, "1"), file(bootFile, "2")},
		unitChoices("app.service"),
		unitChoices("data.mount"),
		{none, state(vendorUnit, revision.On), state(vendorUnit, revision.Off), unit(vendorUnit, revision.On, "ours")},
		{none, config(vendorUnit, "1"), config(vendorUnit, "2")},
		{none, config(systemd.KubeletUnit, "1")},
		{none, config(systemd.ContainerdUnit, "1")},
		{none, component("etcd", "1"), component("etcd", "2")},
		{none, component("kube-apiserver", "1"), component("kube-apiserver", "2")},
		{none, sysctl("vm.swappiness", "1"), sysctl("vm.swappiness", "2")},
		{none, sysctl("fs.file-max", "9")},
		{none, hook("early", revision.BeforeJoin, revision.Once, "1"), hook("early", revision.BeforeJoin, revision.EveryBoot, "2")},
		{none, hook("late", revision.AfterJoin, revision.Once, "1"), hook("late", revision.AfterJoin, revision.EveryBoot, "2")},
	}
}()

// poisons each make a Revision fail, at another point.
var poisons = []option{
	unit("broken.service", revision.On, "bad"),
	hook("broken", revision.BeforeJoin, revision.Once, "bad"),
	hook("broken", revision.AfterJoin, revision.Once, "bad"),
	func(r *revision.Revision) {
		r.Files = slices.DeleteFunc(r.Files, func(f revision.File) bool { return f.Path == bootFile })
		file(bootFile, "bad")(r)
	},
}

// edit changes some of the choices, and returns the Revision that they make.
func edit(t *rapid.T, choices []int, extra ...option) *revision.Revision {
	var options []option
	for i, slot := range slots {
		if rapid.Bool().Draw(t, "edit") {
			choices[i] = rapid.IntRange(0, len(slot)-1).Draw(t, "choice")
		}
		options = append(options, slot[choices[i]])
	}
	return build(append(options, extra...)...)
}

// transition is one order for a node, which can be played with any faults.
type transition struct {
	t        *rapid.T
	start    *node
	sequence int64
	// old is nil for a node that has not joined. mend is what it is given after a failure.
	old, next, mend *revision.Revision
	poisoned        bool
	ideals          map[*revision.Revision]*node
}

func (tr transition) fail(n *node, format string, args ...any) {
	tr.t.Fatalf("%s\nafter:\n  %s", fmt.Sprintf(format, args...), strings.Join(n.log, "\n  "))
}

func (tr transition) wantAt(n *node, r *revision.Revision) {
	if tr.ideals[r] == nil {
		tr.ideals[r] = ideal(r)
	}
	if found := n.departures(r, tr.ideals[r]); found != nil {
		tr.fail(n, "%s", strings.Join(found, "\n"))
	}
}

// play returns the node after the order, and the Revision that it is wholly at.
func (tr transition) play(faults map[int]fault) (*node, *revision.Revision) {
	n := tr.start.clone()
	n.faults = faults
	if err := n.apply(tr.next); err != nil {
		tr.fail(n, "%v", err)
	}
	n.faults = nil
	ledger := n.ledger()
	report, at := ledger.Report, tr.old
	done := report.Sequence == tr.sequence && report.Phase == protocol.Done
	if done {
		at = tr.next
	}
	switch {
	case n.files[journalPath].Exists:
		tr.fail(n, "the journal is still open")
	case done && tr.poisoned && tr.old != nil, !done && !tr.poisoned && faults == nil:
		tr.fail(n, "the report is %+v, and poisoned is %t", report, tr.poisoned)
	case report.Sequence != tr.sequence && faults[0] == "":
		tr.fail(n, "the order was begun and has no answer")
	case ledger.Joined != (at != nil):
		tr.fail(n, "joined is %t after %+v", ledger.Joined, report)
	case at == nil:
		mended := n.clone()
		mended.log = append(slices.Clone(n.log), "the next order")
		if err := mended.apply(tr.mend); err != nil {
			tr.fail(mended, "%v", err)
		}
		tr.wantAt(mended, tr.mend)
		return n, nil
	case !done && report.Sequence == tr.sequence && (report.Phase != protocol.Reverted || report.Message == ""):
		tr.fail(n, "the report is %+v, want a revert with its cause", report)
	case ledger.Current.ID != at.ID || report.Revision != at.ID:
		tr.fail(n, "the ledger has %s and the report %s, want %s", ledger.Current.ID, report.Revision, at.ID)
	case tr.old != nil && n.readAtBoot != n.content(bootFile) && n.readAtBoot != tr.start.readAtBoot:
		tr.fail(n, "the machine booted with %q, and has %q", n.readAtBoot, n.content(bootFile))
	case !n.files[paths.KubeletGate].Exists:
		tr.fail(n, "kubelet is still held back")
	}
	tr.wantAt(n, at)
	return n, at
}

// withdrawAfter takes Slipway off a node whose agent died at a step.
func (tr transition) withdrawAfter(step int, bare *revision.Revision) {
	n := tr.start.clone()
	n.faults = map[int]fault{step: processCrash}
	_ = n.begin(tr.next)
	n.faults, n.log = nil, append(n.log, "withdraw")
	if err := n.engine().Withdraw(context.Background()); err != nil {
		tr.fail(n, "%v", err)
	}
	n.misdeeds = nil
	tr.wantAt(n, bare)
}

func TestNodeIsWhollyOldOrNewAfterACrashAtAnyStep(t *testing.T) {
	crashes, bare := []fault{processCrash, powerCut}, &revision.Revision{}
	var orders, single, double, withdrawals int
	rapid.Check(t, func(t *rapid.T) {
		n, choices := newNode(), make([]int, len(slots))
		var current *revision.Revision
		for range rapid.IntRange(2, 4).Draw(t, "orders") {
			tr := transition{t: t, start: n, sequence: n.ledger().Report.Sequence + 1, old: current, ideals: map[*revision.Revision]*node{}}
			var poison []option
			tr.poisoned = rapid.IntRange(0, 2).Draw(t, "poisoned") == 2
			if tr.poisoned {
				// A first boot is not rebooted, so the last poison would lie in wait.
				usable := poisons
				if current == nil {
					usable = poisons[:len(poisons)-1]
				}
				poison = append(poison, usable[rapid.IntRange(0, len(usable)-1).Draw(t, "poison")])
			}
			tr.next, tr.mend = edit(t, choices, poison...), edit(t, slices.Clone(choices))
			orders++

			undisturbed, at := tr.play(nil)
			for step, what := range undisturbed.log {
				for _, crash := range crashes {
					tr.play(map[int]fault{step: crash})
					single++
				}
				// A revert that itself meets a full disk may rightly report Failed.
				if strings.HasPrefix(what, "write") && !tr.poisoned {
					tr.play(map[int]fault{step: diskFull})
					single++
				}
				if step%3 == 0 {
					tr.withdrawAfter(step, bare)
					withdrawals++
				}
			}

			// After one of those crashes, a second at every step of the recovery.
			first := rapid.IntRange(0, len(undisturbed.log)-1).Draw(t, "first crash")
			faults := map[int]fault{len(undisturbed.log) - 1 - first: rapid.SampledFrom(crashes).Draw(t, "kind")}
			crashed, crashedAt := tr.play(faults)
			for step := len(undisturbed.log) - first; step < len(crashed.log); step++ {
				for _, crash := range crashes {
					both := maps.Clone(faults)
					both[step] = crash
					tr.play(both)
					double++
				}
			}

			n, current = undisturbed, at
			if rapid.IntRange(0, 3).Draw(t, "go on from the crash") == 3 {
				n, current = crashed, crashedAt
			}
			if current != nil && current.UnitStates()["app.service"] == revision.Triggered {
				_ = n.start("app.service") // Its timer fires.
			}
		}
	})
	t.Logf("%d orders, %d single faults, %d double crashes, %d withdrawals", orders, single, double, withdrawals)
}
