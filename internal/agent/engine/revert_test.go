package engine

import (
	"errors"
	"slices"
	"testing"

	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
)

const interrupted = "the change was interrupted by a crash or a power cut"

func TestRevertRestartsOnlyWhatTheChangeDid(t *testing.T) {
	old := site(nil)
	n := nodeAt(t, old)
	n.mustApply(t, site(map[string]option{"app config": config("app.service", "bad flag")}), protocol.Reverted, "app.service exited: bad flag")
	n.wantSteps(t, []string{"start", "restart"}, "restart app.service", "restart app.service")
	n.wantAt(t, old)

	n.mustApply(t, site(map[string]option{"api": component("kube-apiserver", "2"), "job": hook("early", revision.BeforeJoin, revision.Once, "bad")}),
		protocol.Reverted, "hook early failed: bad")
	n.wantSteps(t, []string{"restart", "stop kube-apiserver"})
	n.wantAt(t, old)
}

func TestRevertPutsFilesBackBeforeManifests(t *testing.T) {
	old := site(nil)
	n := nodeAt(t, old)
	n.mustApply(t, site(map[string]option{"api": nil, "app config": config("app.service", "bad")}), protocol.Reverted, "app.service exited: bad")
	n.wantAt(t, old)
}

func TestRevertThatDoesNotHealSaysSo(t *testing.T) {
	n := nodeAt(t, build())
	n.running[vendorUnit] = "bad luck"
	n.mustApply(t, build(file("/etc/motd", "1")), protocol.Failed,
		"vendor.service exited: bad luck\nthe old files are back, but the node is not healthy: vendor.service exited: bad luck")
}

func TestFullDiskReverts(t *testing.T) {
	for path, message := range map[string]string{
		journalPath: "cannot write the journal: no space left on device",
		"/opt/new":  "cannot write /opt/new: no space left on device",
	} {
		n := nodeAt(t, build())
		n.unwritable = map[string]bool{path: true}
		n.mustApply(t, build(file("/etc/motd", "1"), file("/opt/new", "1")), protocol.Reverted, message)
		n.wantAt(t, build())
	}
}

func TestUnknownSysctlIsRefusedBeforeAnyChange(t *testing.T) {
	n := nodeAt(t, build())
	n.mustApply(t, build(sysctl("vm.nonsense", "1")), protocol.Reverted, "the node's kernel has no setting vm.nonsense")
	n.wantSteps(t, allSteps)
}

func TestBadBootIsUndoneByASecondReboot(t *testing.T) {
	old, next := build(file(bootFile, "1")), build(file(bootFile, "bad module"))
	n := nodeAt(t, old)
	n.mustApply(t, next, protocol.Reverted, "after the reboot, the kernel exited: bad module")
	n.wantSteps(t, []string{"reboot"}, "reboot", "reboot")
	n.wantAt(t, old)
}

func TestPowerCutInABootOnlyChangeEndsInABootWithTheOldFiles(t *testing.T) {
	n, next := nodeAt(t, build()), build(file(bootFile, "1"))
	n.crashAt(t, next, "judge", powerCut)
	n.mustApply(t, next, protocol.Reverted, interrupted)
	if n.readAtBoot != "" {
		t.Errorf("the machine still runs on %q", n.readAtBoot)
	}
}

func TestPowerCutInAChangeDoesNotLoseVolatileFiles(t *testing.T) {
	volatile := []option{file("/run/site/token", "1"), section(hostsFile, "10.0.0.1 a\n")}
	old, next := build(volatile...), build(append(volatile, file("/etc/motd", "1"))...)
	n := nodeAt(t, old)
	n.crashAt(t, next, "judge", powerCut)
	n.mustApply(t, next, protocol.Reverted, interrupted)
	n.wantAt(t, old)
}

func TestFailedFirstBootKeepsItsFilesAndIsFinishedByTheNext(t *testing.T) {
	n := newNode()
	n.mustApply(t, build(config(vendorUnit, "1"), file("/opt/dropped", "1"), hook("early", revision.BeforeJoin, revision.Once, "bad")), protocol.Failed, "hook early failed: bad")
	if n.content("/opt/dropped") != "1" || slices.Contains(n.log, "join") {
		t.Errorf("want the files in place and no join; got %q", n.log)
	}
	next := build(config(vendorUnit, "1"))
	n.crashAt(t, next, "remove /opt/dropped", processCrash)
	n.mustApply(t, next, protocol.Failed, interrupted)
	n.faults = nil
	n.mustApply(t, next, protocol.Done, "")
	n.wantAt(t, next)
}

func TestReportsHoldNoSecret(t *testing.T) {
	secret := func(value string) option {
		return declare(revision.File{Path: configPath("app.service"), Content: []byte(value), Secret: true, Stamp: revision.Hash(value), Restart: []string{"app.service"}})
	}
	app := unit("app.service", revision.On, "v1")
	n := nodeAt(t, build(app, secret("old-token-1")))
	n.mustApply(t, build(app, secret("bad-token-2")), protocol.Reverted, "app.service exited: [secret]")

	n.mustApply(t, build(app, secret("new-token-3"), hook("leak", revision.AfterJoin, revision.Once, "bad old-token-1 new-token-3"),
		func(r *revision.Revision) { r.Hooks[0].WarnOnly = true }), protocol.Done, "")
	if got := n.ledger().Report.Warnings; !slices.Equal(got, []string{"hook leak failed: bad [secret] [secret]"}) {
		t.Errorf("the warnings are %q", got)
	}

	n.incomplete = errors.New("kubeadm cannot parse next-token-4")
	n.mustApply(t, build(app, secret("next-token-4")), protocol.Reverted, "kubeadm cannot parse [secret]")

	n.place(configPath("app.service"), text("edited-token-5"))
	facts, err := n.engine().Facts(t.Context(), n.ledger())
	if found, edited := facts.Edited[configPath("app.service")]; err != nil || !edited || found.Content != nil {
		t.Errorf("the edit is reported as %+v, %v", facts.Edited, err)
	}
}

func TestUnreadableRecordsStopTheEngine(t *testing.T) {
	for _, c := range []struct{ path, content, want string }{
		{ledgerPath, `{"format": 2, "current": 7}`, " has format 2, but this Slipway reads up to 1; use a newer Slipway"},
		{journalPath, `{"format": 2}`, " has format 2, but this Slipway reads up to 1; use a newer Slipway"},
		{ledgerPath, `{}`, " has no format version; it is damaged, or Slipway did not write it"},
		{ledgerPath, `{"format": 1, "joi`, " is damaged: unexpected end of JSON input"},
	} {
		n := nodeAt(t, build())
		n.place(c.path, text(c.content))
		e := n.engine()
		for _, err := range []error{e.RestoreFiles(), e.Resume(t.Context()), e.Withdraw(t.Context())} {
			if err == nil || err.Error() != c.path+c.want || n.log != nil {
				t.Errorf("%s: got %v after %q, want %s", c.content, err, n.log, c.want)
			}
		}
	}
}

func TestAnEtcdThatHasMovedOnIsNotTakenBack(t *testing.T) {
	at := func(tag, app string) *revision.Revision {
		return site(map[string]option{"app config": config("app.service", app), "api": func(r *revision.Revision) {
			r.Components[slices.IndexFunc(r.Components, func(c revision.Component) bool { return c.Name == "etcd" })].Image = "registry.k8s.io/etcd:" + tag
		}})
	}
	n := nodeAt(t, at("3.5.31-0", "1"))
	n.etcdMinor = "3.5"
	n.mustApply(t, at("3.6.5-0", "bad"), protocol.Reverted, "app.service exited: bad")
	n.etcdMinor = "3.6"
	n.mustApply(t, at("3.6.5-0", "bad"), protocol.Failed, "app.service exited: bad\nthe change stays, as the old etcd would no longer start")
}
