//go:build e2e

package e2e

import (
	"encoding/json"
	"slices"
	"testing"
)

// operatorCases are about what an operator does with the checks and the lock.
func operatorCases() []faultCase {
	return []faultCase{
		{name: "CheckNamesWhatFails", want: notAChange, steps: checksOnDemand},
		{name: "SkippedCheckLetsAChangePass", want: notAChange, steps: skipsChecks, patch: kubeletPatch("enableDebuggingHandlers: false")},
		{name: "UnlockStopsARollout", want: notAChange, steps: unlocksInMidRollout, patch: workerPatch(fileField("/etc/unlocked", "yes"))},
		{name: "NodeBrokenBeforehand", steps: excusesABrokenNode, patch: workerPatch(fileField("/etc/excused", "yes")),
			then: workersPrint("cat /etc/excused", "yes")},
	}
}

// blockKubelet breaks logs and exec on the first worker, by hand, and returns what mends them.
func (b *faultBed) blockKubelet(t *testing.T) (mend func()) {
	t.Helper()
	b.on(t, "workers-1", nftFilter("by_hand", "input", "tcp dport 10250 reject with tcp reset"))
	return func() { b.on(t, "workers-1", "nft delete table ip by_hand") }
}

type checkReport struct {
	Healthy bool
	Results []struct{ Node, Check, Outcome, Message string }
}

func (b *faultBed) checkReport(t *testing.T, status int) checkReport {
	t.Helper()
	r := b.try(slipwayBin, "check", "-o", "json")
	if r.status != status {
		t.Fatalf("exit status %d, not %d:\n%s", r.status, status, r.all())
	}
	var report checkReport
	check(t, json.Unmarshal([]byte(r.stdout), &report))
	equal(t, "healthy", report.Healthy, status == 0)
	return report
}

func (r checkReport) demand(t *testing.T, outcome, node string, checks ...string) {
	t.Helper()
	var found []string
	for _, result := range r.Results {
		if result.Node == node && result.Outcome == outcome {
			found = append(found, result.Check)
		}
		if result.Outcome == "failed" && result.Message == "" {
			t.Fatalf("a failure has no message: %+v", result)
		}
	}
	for _, name := range checks {
		if !slices.Contains(found, name) {
			t.Fatalf("%s has not %s on %s: %+v", name, outcome, node, r.Results)
		}
	}
}

func checksOnDemand(t *testing.T, b *faultBed, _ string) {
	report := b.checkReport(t, 0)
	report.demand(t, "passed", b.node("control-plane-1"), "secrets", "deployment", "kubelets")
	for _, node := range b.workers {
		report.demand(t, "passed", b.node(node), "new-pod", "dns", "service", "pod-network", "logs", "exec")
	}

	defer b.blockKubelet(t)()
	report = b.checkReport(t, 1)
	report.demand(t, "failed", b.node("workers-1"), "logs")
	report.demand(t, "passed", b.node("workers-2"), "logs", "exec")
	contains(t, b.try(slipwayBin, "check").fails(t), b.node("workers-1"), "logs", "10250")
}

func skipsChecks(t *testing.T, b *faultBed, patch string) {
	b.writeSpec(t, patched(t, b.spec, patch))
	b.tryApply("--skip-check", "lgos").fails(t, "lgos", "logs")
	b.apply(t, "--skip-check", "logs", "--skip-check", "exec")
	for _, node := range b.workers {
		b.try(kubectlBin, "logs", "deployment/web-"+node).fails(t)
	}
	b.writeSpec(t, b.spec)
	b.apply(t)
}

func unlocksInMidRollout(t *testing.T, b *faultBed, patch string) {
	b.writeSpec(t, patched(t, b.spec, patch))
	cli := b.background(t, "sending the order", "apply", "--yes")
	b.try(slipwayBin, "unlock", "--yes").ok(t)
	<-cli.ended
	contains(t, b.read("background.log"), "the cluster's lock was taken away")
	b.on(t, "workers-2", "test ! -e /etc/unlocked")
	b.accept(t, patch)
	b.onWorkersIs(t, "cat /etc/unlocked", "yes")
}

func excusesABrokenNode(t *testing.T, b *faultBed, patch string) {
	defer b.blockKubelet(t)()
	output := b.accept(t, patch).all()
	contains(t, output, "as before the change")
	matches(t, output, `workers-1[^\n]*is no canary`)
	const written = "stat -c %.9Y /etc/excused"
	equal(t, "the healthy node went first", b.on(t, "workers-2", written) < b.on(t, "workers-1", written), true)
}
