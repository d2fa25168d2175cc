package engine

import (
	"slices"
	"testing"

	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
)

func TestFirstBootTakesItsStepsInOrder(t *testing.T) {
	r := build(component("kube-apiserver", "1"), unit("app.service", revision.On, "v1"), unit("data.mount", revision.On, "v1"),
		sysctl("vm.swappiness", "1"), func(r *revision.Revision) { r.Packages = []string{"nfs-common"} },
		hook("register", revision.AfterJoin, revision.Once, "1"),
		hook("tune", revision.BeforeJoin, revision.Once, "1"), hook("format", revision.BeforeJoin, revision.Once, "1"))
	n := newNode()
	n.mustApply(t, r, protocol.Done, "")
	n.wantSteps(t, allSteps,
		"write /etc/slipway/kube-apiserver/config",
		"write /etc/sysctl.d/slipway.conf",
		"write /etc/systemd/system/app.service",
		"write /etc/systemd/system/containerd.service",
		"write /etc/systemd/system/data.mount",
		"write /etc/systemd/system/kubelet.service",
		"install nfs-common",
		"enable app.service", "enable containerd.service", "enable data.mount", "enable kubelet.service", "reload",
		"sysctl vm.swappiness=1",
		"restart data.mount", "restart containerd.service",
		"pull images", "hook tune", "hook format", "seed etcd",
		"write /etc/kubernetes/manifests/kube-apiserver.yaml", "stop kube-apiserver",
		"restart kubelet.service", "join",
		"restart app.service", "await ready", "hook register", "judge")
	n.wantAt(t, r)
}

// site is a Revision with one of each kind of thing; changes replace its parts by name.
func site(changes map[string]option) *revision.Revision {
	parts := map[string]option{
		"file": file("/etc/motd", "ours"), "hosts": section(hostsFile, "10.0.0.1 a\n"),
		"app": unit("app.service", revision.On, "v1"), "app config": config("app.service", "1"),
		"other": unit("other.service", revision.On, "v1"), "job": unit("job.service", revision.Triggered, "v1"),
		"api": component("kube-apiserver", "1"), "sysctl": sysctl("vm.swappiness", "1"),
	}
	options := []option{component("etcd", "1")}
	for name, part := range parts {
		if change, changed := changes[name]; changed {
			part = change
		}
		if part != nil {
			options = append(options, part)
		}
	}
	return build(options...)
}

func TestAChangeTouchesOnlyWhatChanged(t *testing.T) {
	for name, c := range map[string]struct {
		changes map[string]option
		want    []string
	}{
		"nothing":         {},
		"a plain file":    {map[string]option{"file": file("/etc/motd", "new")}, []string{"write /etc/motd"}},
		"a unit":          {map[string]option{"app": unit("app.service", revision.On, "v2")}, []string{"write " + unitPath("app.service"), "restart app.service"}},
		"a unit's file":   {map[string]option{"app config": config("app.service", "2")}, []string{"write " + configPath("app.service"), "restart app.service"}},
		"an idle job":     {map[string]option{"job": unit("job.service", revision.Triggered, "v2")}, []string{"write " + unitPath("job.service"), "try-restart job.service"}},
		"a unit goes off": {map[string]option{"app": unit("app.service", revision.Off, "v1")}, []string{"stop app.service"}},
		"a unit leaves":   {map[string]option{"other": nil}, []string{"stop other.service", "remove " + unitPath("other.service")}},
		"a file leaves":   {map[string]option{"file": nil}, []string{"write /etc/motd"}},
		"a section goes":  {map[string]option{"hosts": nil}, []string{"write /etc/hosts"}},
		"a sysctl leaves": {map[string]option{"sysctl": nil}, []string{"remove " + sysctlFile, "sysctl vm.swappiness=60"}},
		"a component's file, before its manifest": {map[string]option{"api": component("kube-apiserver", "2")},
			[]string{"write " + configPath("kube-apiserver"), "write " + paths.ManifestPath("kube-apiserver"), "stop kube-apiserver"}},
	} {
		t.Run(name, func(t *testing.T) {
			n, next := nodeAt(t, site(nil)), site(c.changes)
			n.mustApply(t, next, protocol.Done, "")
			n.wantSteps(t, slices.Concat(processSteps, fileSteps, []string{"sysctl"}), c.want...)
			n.wantAt(t, next)
		})
	}
}

func TestOriginalOutlivesLaterChanges(t *testing.T) {
	n := nodeAt(t, build(file("/etc/motd", "1"), unit(vendorUnit, revision.On, "ours"), sysctl("vm.swappiness", "1")))
	n.mustApply(t, build(file("/etc/motd", "2"), state(vendorUnit, revision.Off), sysctl("vm.swappiness", "2")), protocol.Done, "")
	n.mustApply(t, build(), protocol.Done, "")
	n.wantAt(t, build())
}

func TestRemovalTakesOnlyItsOwnEmptyDirectories(t *testing.T) {
	n := nodeAt(t, build(file("/opt/a/deep/file", "1"), file("/opt/b/file", "1")))
	n.place("/opt/b/theirs", text("data"))
	n.mustApply(t, build(), protocol.Done, "")
	if n.dirs["/opt/a"] || !n.dirs["/opt/b"] || n.content("/opt/b/theirs") != "data" {
		t.Errorf("the directories are %v, want /opt/b with its file and no /opt/a", n.dirs)
	}
}

func TestSectionLeavesOthersLinesAlone(t *testing.T) {
	n := nodeAt(t, build(section("/etc/shared", "1\n")))
	n.place("/etc/shared", text(n.content("/etc/shared")+"added later\n"))
	for _, c := range []struct {
		r    *revision.Revision
		want string
	}{
		{build(section("/etc/shared", "2\n")), "theirs\n" + sectionStart + "2\n" + sectionEnd + "added later\n"},
		{build(), "theirs\nadded later\n"},
	} {
		n.mustApply(t, c.r, protocol.Done, "")
		if n.content("/etc/shared") != c.want {
			t.Errorf("got %q, want %q", n.content("/etc/shared"), c.want)
		}
	}
}

func TestHandEditsAreReportedAndUndone(t *testing.T) {
	r := site(nil)
	n := nodeAt(t, r)
	manifest := paths.ManifestPath("kube-apiserver")
	n.place(manifest, text("edited"))
	n.place("/etc/motd", Entry{})
	delete(n.running, "other.service")
	n.sysctls["vm.swappiness"] = "33"

	facts, err := n.engine().Facts(t.Context(), n.ledger())
	if err != nil || len(facts.Edited) != 2 || string(facts.Edited[manifest].Content) != "edited" || !facts.Edited["/etc/motd"].Missing ||
		!slices.Equal(facts.Drifted, []string{"other.service"}) || facts.Sysctls["vm.swappiness"] != "33" {
		t.Errorf("got %+v, %v", facts, err)
	}
	n.mustApply(t, r, protocol.Done, "")
	n.wantSteps(t, processSteps, "stop kube-apiserver", "start other.service")
	n.wantAt(t, r)
}

func TestSecondBootWritesNothing(t *testing.T) {
	r := site(map[string]option{"hosts": nil})
	n := nodeAt(t, r)
	n.mustRestart(t)
	n.wantSteps(t, fileSteps)
	n.wantAt(t, r)
}

func TestBootBringsBackWhatTheRebootTookButKeepsHandEdits(t *testing.T) {
	n := nodeAt(t, build(file("/run/site/token", "1"), section(hostsFile, "10.0.0.1 a\n"), file("/etc/motd", "ours")))
	n.place("/etc/motd", text("edited"))
	n.mustRestart(t)
	n.wantSteps(t, fileSteps, "write /etc/hosts", "write /run/site/token")
}

func TestBootOnlyFileIsProvedByAReboot(t *testing.T) {
	n, next := nodeAt(t, build()), build(file(bootFile, "1"))
	n.mustApply(t, next, protocol.Done, "")
	n.wantSteps(t, []string{"write", "judge", "reboot"}, "write "+bootFile, "judge", "reboot", "judge")
	n.wantAt(t, next)
}

func TestPreviousRevisionIsKeptThroughARepeatedOrder(t *testing.T) {
	old, next := build(), build(file("/etc/motd", "1"))
	n := nodeAt(t, old)
	n.mustApply(t, next, protocol.Done, "")
	n.mustApply(t, next, protocol.Done, "")
	if previous := n.ledger().Previous; previous.ID != old.ID {
		t.Errorf("the previous Revision is %s, want %s", previous.ID, old.ID)
	}
}

func TestWithdrawLeavesTheMachineAsItWasFound(t *testing.T) {
	n := nodeAt(t, site(map[string]option{"other": state(vendorUnit, revision.Off)}))
	for range 2 {
		if err := n.engine().Withdraw(t.Context()); err != nil {
			t.Fatal(err)
		}
		n.wantAt(t, &revision.Revision{})
	}
	if n.dirs["/etc/slipway"] || n.dirs["/etc/kubernetes"] {
		t.Errorf("directories are left: %v", n.dirs)
	}
}

func TestAnOrderIsHeldToItsLimitAsTheNodeIsNow(t *testing.T) {
	old := build(file(bootFile, "ours"))
	n, next := nodeAt(t, old), build(file(bootFile, "ours"), file("/etc/motd", "new"))
	n.place(bootFile, Entry{Exists: true, Content: []byte("by hand"), Mode: 0o644})
	order := protocol.Order{Sequence: n.ledger().Report.Sequence + 1, Revision: next.ID, Limit: protocol.Limit{AnyRestart: true}}
	if err := n.engine().Apply(t.Context(), order, next); err != nil {
		t.Fatal(err)
	}
	const want = "as the node is now, the change needs a reboot, which the plan did not allow; nothing was changed; run slipway apply"
	if report := n.ledger().Report; report.Phase != protocol.Reverted || report.Message != want || n.rebootAsked || n.content("/etc/motd") == "new" {
		t.Errorf("got %+v", report)
	}
}
