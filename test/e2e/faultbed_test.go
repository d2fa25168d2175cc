//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"
)

// verdict is what Slipway must do with a case.
type verdict int

const (
	// accepted is a good change. It stays in the spec.
	accepted verdict = iota
	// invalid is refused from the input alone.
	invalid
	// refused takes a look at the cluster, which plan has.
	refused
	undone
	refusedOrUndone
	// notAChange is a case about a command. It counts as neither good nor bad.
	notAChange
)

type faultCase struct {
	name string
	want verdict
	// given is a good patch that the case builds on. It is applied first, unless the spec has it.
	given string
	// before prepares the cluster, after given.
	before func(t *testing.T, b *faultBed)
	// patch is YAML that is merged over the cluster's spec field.
	patch string
	// files are written beside the spec. A name has one content in all cases.
	files map[string]string
	// cause is a regular expression for what the failure must say.
	cause string
	// alsoKilledOn is the node that must revert in a second run, in which killCLI is set.
	alsoKilledOn string
	killCLI      bool
	// steps, if set, are run in place of applying the patch.
	steps func(t *testing.T, b *faultBed, patch string)
	// then looks at the cluster after the change, or after its revert.
	then func(t *testing.T, b *faultBed)
}

// faultBed is a cluster with a workload, and the last spec that was good.
type faultBed struct {
	*cluster
	spec    mapping
	workers []string
	api     client.CoreV1Interface
	// patience is how long a probe may take to pass.
	patience time.Duration
}

type faultCounts struct{ ran, refused, undone, killed, accepted int }

// draftFaultBed writes the spec, and starts nothing.
func draftFaultBed(t *testing.T, name string, network, workers int) *faultBed {
	t.Helper()
	b := &faultBed{cluster: newCluster(t, name, network), patience: 45 * time.Second}
	for i := range workers {
		b.workers = append(b.workers, fmt.Sprint("workers-", i+1))
	}
	b.write(t, "shop.yaml", shop("one", "busybox:stable", servePodName))
	b.spec = patched(t, parseMapping(t, b.read("slipway.yaml")),
		fmt.Sprintf("{pools: [{name: workers, count: %d}], addons: [{name: shop, manifests: [shop.yaml]}]}", workers))
	b.writeSpec(t, b.spec)
	return b
}

func newFaultBed(t *testing.T, name string, network, workers int) *faultBed {
	t.Helper()
	b := draftFaultBed(t, name, network, workers)
	b.apply(t)
	config := must(clientcmd.RESTConfigFromKubeConfig([]byte(b.read("kubeconfig"))))
	config.Timeout, config.QPS = 10*time.Second, -1
	b.api = must(client.NewForConfig(config))
	b.startWorkload(t)
	check(t, b.probe())
	return b
}

func (b *faultBed) allNodes() []string { return append([]string{"control-plane-1"}, b.workers...) }

func (b *faultBed) writeFiles(t *testing.T, files map[string]string) {
	t.Helper()
	for name, content := range files {
		b.write(t, name, content)
	}
}

// runAll goes on after a case that fails, as long as the cluster can be mended.
func (b *faultBed) runAll(t *testing.T, cases []faultCase) faultCounts {
	t.Helper()
	var counts faultCounts
	defer func() {
		t.Logf("%d of %d cases ran. Bad changes: %d refused, %d undone, and %d undone again with the CLI killed. Good changes: %d accepted.",
			counts.ran, len(cases), counts.refused, counts.undone, counts.killed, counts.accepted)
	}()
	for _, f := range cases {
		if !t.Run(f.name, func(t *testing.T) { b.run(t, f, &counts) }) {
			b.mend(t, f.name)
		}
	}
	return counts
}

func (b *faultBed) run(t *testing.T, f faultCase, counts *faultCounts) {
	counts.ran++
	b.writeFiles(t, f.files)
	if !reflect.DeepEqual(patched(t, b.spec, f.given), b.spec) {
		b.accept(t, f.given)
	}
	if f.before != nil {
		f.before(t, b)
	}
	var count *int
	switch {
	case f.steps != nil:
		f.steps(t, b, f.patch)
	case f.want == accepted:
		b.acceptInPlace(t, f.patch)
	case f.killCLI:
		b.revertsWithoutCLI(t, f)
		count = &counts.killed
	case b.reject(t, f) == refused:
		b.planIsEmpty(t)
		counts.refused++
		return
	default:
		count = &counts.undone
	}
	if f.want == accepted {
		count = &counts.accepted
	}
	check(t, together(b.probe, b.nothingToDo))
	if f.then != nil {
		f.then(t, b)
	}
	if count != nil {
		*count++
	}
}

// accept applies a good patch and keeps it.
func (b *faultBed) accept(t *testing.T, patch string) result {
	t.Helper()
	next := patched(t, b.spec, patch)
	b.writeSpec(t, next)
	r := b.tryApply()
	r.ok(t)
	b.spec = next
	lacks(t, r.stderr, "reverted", "went back")
	return r
}

// acceptInPlace also demands that the workload keeps its containers.
func (b *faultBed) acceptInPlace(t *testing.T, patch string) {
	t.Helper()
	before := workloads(t, b.cluster)
	b.accept(t, patch)
	equal(t, "the workload's containers", workloads(t, b.cluster), before)
}

var undoneLine = regexp.MustCompile(`(?m)^x .*(reverted after|failed after its change)`)

// reject applies a bad patch, puts the good spec back, and says whether the change was refused or undone.
func (b *faultBed) reject(t *testing.T, f faultCase) verdict {
	t.Helper()
	b.writeSpec(t, patched(t, b.spec, f.patch))
	defer b.writeSpec(t, b.spec)
	r := b.tryApply()
	r.fails(t)
	// The plan and the progress lines repeat the patch, so only what follows them can name a cause.
	if at := undoneLine.FindStringIndex(r.stderr); at != nil {
		failure := r.stderr[at[0]:]
		t.Log("undone: " + failure)
		if f.want != undone && f.want != refusedOrUndone {
			t.Fatal("it should have been refused before anything was touched")
		}
		matches(t, failure, f.cause)
		lacks(t, failure, "needs a look")
		return undone
	}
	if f.want == undone || b.try(slipwayBin, "plan").status != 1 {
		t.Fatalf("apply failed, but did not undo the change:\n%s", r.all())
	}
	t.Log("refused: " + r.stderr)
	matches(t, r.stderr, f.cause)
	return refused
}

// changeBegan has the lines after "writing files" too, since an agent reports only the latest of those that come fast.
var changeBegan = regexp.MustCompile(`-\d: (writing files|starting |waiting for the node|checking health)`)

func (b *faultBed) revertsWithoutCLI(t *testing.T, f faultCase) {
	t.Helper()
	b.writeSpec(t, patched(t, b.spec, f.patch))
	cli := b.background(t, "sending the order", "apply", "--yes")
	for !changeBegan.MatchString(b.read("background.log")) {
		select {
		case <-cli.ended:
			t.Fatalf("apply ended before the change began:\n%s", b.read("background.log"))
		case <-time.After(10 * time.Millisecond):
		}
	}
	kill(t, cli)
	b.writeSpec(t, b.spec)
	lacks(t, b.read("background.log"), "reverted")
	cause := regexp.MustCompile("(?s)" + f.cause)
	eventually(t, 4*time.Minute, func() error {
		time.Sleep(time.Second) // A status costs a good part of a core, which the node needs.
		r := b.try(slipwayBin, "status", "-o", "json")
		var seen status
		if err := json.Unmarshal([]byte(r.stdout), &seen); err != nil {
			return fmt.Errorf("%w: %s", err, r.all())
		}
		for _, n := range seen.Nodes {
			if n.Name == b.node(f.alsoKilledOn) && n.LastChange == "reverted" && cause.MatchString(n.Message) {
				t.Log("undone: " + n.Message)
				return b.nothingToDo()
			}
		}
		return fmt.Errorf("%s has not reverted for %q: %+v", f.alsoKilledOn, f.cause, seen.Nodes)
	})
}

// mend brings the good spec back after a failed case, and ends the run if the cluster stays broken.
func (b *faultBed) mend(t *testing.T, after string) {
	t.Helper()
	b.writeSpec(t, b.spec)
	if b.tryApply().status == 0 && b.probe() == nil {
		return
	}
	b.describe(t)
	t.Logf("%s left the cluster broken; restarting its nodes", after)
	for _, node := range b.allNodes() {
		b.powerOn(t, b.powerCut(t, node))
	}
	b.awaitReady(t, len(b.allNodes()))
	b.apply(t)
	check(t, b.probe())
}

// onWorkersIs demands that a script prints the same on every worker.
func (b *faultBed) onWorkersIs(t *testing.T, script, want string) {
	t.Helper()
	for _, node := range b.workers {
		equal(t, node+": "+script, b.on(t, node, script), want)
	}
}

// workersPrint is onWorkersIs for a case's then.
func workersPrint(script, want string) func(*testing.T, *faultBed) {
	return func(t *testing.T, b *faultBed) { b.onWorkersIs(t, script, want) }
}

func matches(t *testing.T, text, pattern string) {
	t.Helper()
	if pattern == "" || !regexp.MustCompile("(?s)"+pattern).MatchString(text) {
		t.Fatalf("nothing matches %q in:\n%s", pattern, text)
	}
}

// failedCheck is the cause of a fault that any of the named checks may see first.
func failedCheck(names ...string) string { return "check (" + strings.Join(names, "|") + ") failed" }
