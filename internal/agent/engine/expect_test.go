package engine

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
)

func isBookkeeping(name string) bool {
	return paths.Within(name, paths.DataDir) || paths.Within(name, "/run/slipway")
}

// ideal returns an untouched machine that was given a Revision's files and
// booted. It shares no logic with the engine.
func ideal(r *revision.Revision) *node {
	n := newNode()
	files := slices.Clone(r.Files)
	for _, c := range r.Components {
		files = append(files, manifestOf(r, c.Name))
	}
	pristine := maps.Clone(n.files)
	install := func() {
		for _, f := range files {
			entry := Entry{Exists: true, Content: f.Content, Mode: f.Mode, Link: f.Link}
			if f.Section {
				entry.Content = slices.Concat(pristine[f.Path].Content, []byte(sectionStart), f.Content, []byte(sectionEnd))
			}
			entry.UID, entry.GID, _ = n.LookUp(f.Owner)
			n.place(f.Path, entry)
		}
	}
	install()
	for _, u := range r.Units {
		delete(n.enabled, u.Name)
		if u.State == revision.On {
			n.enabled[u.Name] = true
		}
	}
	n.powerCycle()
	install()
	n.place(paths.KubeletGate, text(""))
	n.syncPods()
	return n
}

// departures lists how the node is not wholly at a Revision, given its ideal.
func (n *node) departures(r *revision.Revision, want *node) []string {
	found := slices.Clone(n.misdeeds)
	describe := func(e Entry) string {
		return fmt.Sprintf("exists=%t %q link=%q %o %d:%d", e.Exists, e.Content, e.Link, e.Mode, e.UID, e.GID)
	}
	names := maps.Clone(want.files)
	maps.Copy(names, n.files)
	for name := range names {
		if !isBookkeeping(name) && !n.files[name].equal(want.files[name]) {
			found = append(found, fmt.Sprintf("%s is %s, want %s", name, describe(n.files[name]), describe(want.files[name])))
		}
	}
	// A triggered unit may run or not, but never on other files.
	running := maps.Clone(want.running)
	for _, u := range r.Units {
		if u.State == revision.Triggered && n.running[u.Name] != "" {
			running[u.Name] = want.loaded[u.Name] + "|" + want.content(configPath(u.Name))
		}
	}
	compare := func(what string, got, want map[string]string) {
		if !maps.Equal(got, want) {
			found = append(found, fmt.Sprintf("%s are %q, want %q", what, got, want))
		}
	}
	compare("running units", n.running, running)
	compare("loaded units", n.loaded, want.loaded)
	compare("sysctls", n.sysctls, want.sysctls)
	if len(r.Units) > 0 { // With kubelet gone, pods are no longer the engine's.
		compare("pods", n.pods, want.pods)
	}
	if !maps.Equal(n.enabled, want.enabled) {
		found = append(found, fmt.Sprintf("enabled units are %v, want %v", n.enabled, want.enabled))
	}
	slices.Sort(found)
	return found
}

// nodeAt returns a node that has taken a Revision, with an empty log.
func nodeAt(t *testing.T, r *revision.Revision) *node {
	t.Helper()
	n := newNode()
	n.mustApply(t, r, protocol.Done, "")
	n.log = nil
	return n
}

func (n *node) mustApply(t *testing.T, r *revision.Revision, phase protocol.Phase, message string) {
	t.Helper()
	n.log = nil
	if err := n.apply(r); err != nil {
		t.Fatal(err)
	}
	if report := n.ledger().Report; report.Phase != phase || report.Message != message {
		t.Fatalf("the report is %s %q, want %s %q", report.Phase, report.Message, phase, message)
	}
}

func (n *node) mustRestart(t *testing.T) {
	t.Helper()
	n.log = nil
	n.powerCycle()
	if err := n.serve(); err != nil {
		t.Fatal(err)
	}
}

func (n *node) wantAt(t *testing.T, r *revision.Revision) {
	t.Helper()
	if found := n.departures(r, ideal(r)); found != nil {
		t.Errorf("%s\nafter:\n%s", strings.Join(found, "\n"), strings.Join(n.log, "\n"))
	}
}

// wantSteps compares the steps that start with one of the prefixes, but for the engine's own records.
func (n *node) wantSteps(t *testing.T, prefixes []string, want ...string) {
	t.Helper()
	var got []string
	for _, step := range n.log {
		_, object, _ := strings.Cut(step, " ")
		if !isBookkeeping(object) && slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(step, p) }) {
			got = append(got, step)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("steps (-want +got):\n%s", diff)
	}
}

var (
	allSteps     = []string{""}
	processSteps = []string{"start", "stop", "restart", "try-restart", "reboot"}
	fileSteps    = []string{"write", "remove"}
	hookSteps    = []string{"hook"}
)

// crashAt plans a fault for the first such step of an order.
func (n *node) crashAt(t *testing.T, r *revision.Revision, step string, f fault) {
	t.Helper()
	rehearsal := n.clone()
	_ = rehearsal.apply(r)
	i := slices.Index(rehearsal.log, step)
	if i < 0 {
		t.Fatalf("there is no step %q in %q", step, rehearsal.log)
	}
	n.faults = map[int]fault{i: f}
}
