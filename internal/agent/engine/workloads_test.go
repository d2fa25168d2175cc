package engine

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/node/systemd"
)

func kubeletConfig(fields string) option {
	return config(systemd.KubeletUnit, "{kind: KubeletConfiguration, "+fields+"}")
}

func TestRevertUndoesWhatAUnitLeftInTheKernel(t *testing.T) {
	n := nodeAt(t, build())
	n.mustApply(t, build(unit("wall.service", revision.On, "nft bad rule")), protocol.Reverted, "wall.service exited: ")
	if n.firewall != "" {
		t.Errorf("the firewall still has %q", n.firewall)
	}
}

func TestRevertLeavesAHarmlessFirewallAlone(t *testing.T) {
	n := nodeAt(t, build())
	next := build(unit("wall.service", revision.On, "nft fine rule"), unit("app.service", revision.On, "v1"), config("app.service", "bad flag"))
	n.mustApply(t, next, protocol.Reverted, "app.service exited: bad flag")
	if n.firewall != "fine rule" {
		t.Errorf("the firewall has %q", n.firewall)
	}
}

func TestANodeThatCannotRebootReverts(t *testing.T) {
	n := nodeAt(t, build())
	n.cannotReboot = errors.New("reboot.target is masked")
	n.mustApply(t, build(file(bootFile, "1")), protocol.Reverted, "the node cannot reboot: reboot.target is masked")
	n.wantAt(t, build())
}

func TestTheGuardsAbortIsFinishedByTheAgent(t *testing.T) {
	for _, rebooting := range []bool{false, true} {
		n := nodeAt(t, build())
		boots := n.boots
		next := build(file(bootFile, "1"), unit("freeze.service", revision.On, "v1"))
		if err := n.engine().Apply(t.Context(), protocol.Order{Sequence: 2, Limit: protocol.NoLimit()}, next); !errors.Is(err, ErrRebooting) {
			t.Fatal(err)
		}
		n.rebootAsked = false // It hangs.
		if pending, err := n.engine().Pending(); err != nil || *pending != (Pending{Reboots: true, Rebooting: true}) {
			t.Fatalf("got %+v, %v", pending, err)
		}
		if err := n.engine().Abort(t.Context(), "it hung", rebooting); err != nil || n.files[bootFile].Exists {
			t.Fatalf("the file is not gone: %v", err)
		}
		if rebooting {
			n.powerCycle()
			boots++
		}
		if err := n.serve(); err != nil {
			t.Fatal(err)
		}
		if report := n.ledger().Report; report.Phase != protocol.Reverted || report.Message != "it hung" || n.boots != boots {
			t.Errorf("rebooting %v: got %+v in boot %d, want boot %d", rebooting, report, n.boots, boots)
		}
		n.wantAt(t, build())
	}
}

func TestAPolicyChangeAndItsRevertClearTheCheckpoint(t *testing.T) {
	const checkpoint = "/var/lib/kubelet/cpu_manager_state"
	n := nodeAt(t, build(kubeletConfig("")))
	n.place(checkpoint, text("none"))
	n.mustApply(t, build(kubeletConfig("cpuManagerPolicy: static")), protocol.Done, "")
	n.wantSteps(t, []string{"stop", "remove /var/lib/kubelet", "restart"}, "stop kubelet.service", "remove "+checkpoint, "restart kubelet.service")

	n.place(checkpoint, text("static"))
	n.mustApply(t, build(kubeletConfig("a: bad")), protocol.Reverted, "kubelet.service exited: {kind: KubeletConfiguration, a: bad}")
	n.wantSteps(t, []string{"stop kubelet"}, "stop kubelet.service", "stop kubelet.service")
}

func TestTooLowAPodLimitIsRefusedBeforeKubeletSeesIt(t *testing.T) {
	n := nodeAt(t, build(kubeletConfig("")))
	n.workloads = []Pod{{UID: "a"}, {UID: "b"}, {UID: "c", Leaving: true}}
	n.mustApply(t, build(kubeletConfig("maxPods: 1")), protocol.Reverted,
		"maxPods is 1, but the node has 2 pods, and kubelet would stop the rest as OutOfpods; raise maxPods, or move pods away first")
	n.wantSteps(t, []string{"restart"})
	n.mustApply(t, build(kubeletConfig("maxPods: 2")), protocol.Done, "")
}

func TestTheTrialKnowsThePodsAndWaitsForEvictions(t *testing.T) {
	n := nodeAt(t, build(kubeletConfig("")))
	n.workloads = []Pod{{UID: "a", Steady: true}}
	n.mustApply(t, build(kubeletConfig("evictionHard: {memory.available: 99%}")), protocol.Done, "")
	if trial := n.lastTrial; len(trial.Pods) != 1 || trial.Soak != evictionDelay {
		t.Errorf("the trial was %+v", trial)
	}
}

func TestRecheckFindsALateFailure(t *testing.T) {
	n := nodeAt(t, build())
	n.mustApply(t, build(unit("app.service", revision.On, "v1")), protocol.Done, "")
	if err := n.engine().Recheck(t.Context()); err != nil || !n.lastTrial.Late || !slices.Equal(n.lastTrial.Disturbed, []string{"app.service"}) {
		t.Fatalf("got %v from %+v", err, n.lastTrial)
	}
	n.running["app.service"] = "bad luck"
	if err := n.engine().Recheck(t.Context()); err == nil || !strings.Contains(err.Error(), "app.service exited") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyMissingVolumeDirectoriesAreNoted(t *testing.T) {
	manifest := revision.File{Content: []byte(`spec: {volumes: [
		{hostPath: {path: /etc/demo/later.conf, type: DirectoryOrCreate}}, {hostPath: {path: /etc, type: DirectoryOrCreate}},
		{hostPath: {path: /srv/file, type: File}}, {emptyDir: {}}]}`)}
	got := newNode().engine().missingVolumeDirs(revision.Change{Files: []revision.FileChange{{Path: paths.ManifestPath("x"), New: &manifest}}})
	if want := []string{"/etc/demo", "/etc/demo/later.conf"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestABrokenNodeDeclinesToBeTheCanary(t *testing.T) {
	n := nodeAt(t, build())
	next := build(file("/etc/motd", "1"))
	n.firewall = "bad rule"
	if err := n.engine().Apply(t.Context(), protocol.Order{Sequence: 2, MayDecline: true, Limit: protocol.NoLimit()}, next); err != nil || !n.ledger().Report.Declined {
		t.Fatalf("got %+v, %v", n.ledger().Report, err)
	}
	n.wantAt(t, build())
	n.firewall = ""
	if err := n.engine().Apply(t.Context(), protocol.Order{Sequence: 3, MayDecline: true, Limit: protocol.NoLimit()}, next); err != nil {
		t.Fatal(err)
	}
	n.wantAt(t, next)
}
