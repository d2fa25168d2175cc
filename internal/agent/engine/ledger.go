package engine

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/node/stored"
)

// Format is the version of the ledger and the journal.
const Format = 1

const (
	ledgerPath  = paths.DataDir + "/ledger.json"
	journalPath = paths.DataDir + "/journal.json"
)

// Ledger is what the node has committed to. Writing it is the commit.
type Ledger struct {
	Format  int                `json:"format"`
	Joined  bool               `json:"joined"`
	Current *revision.Revision `json:"current"`
	// Previous lets a rollout be taken back without the API.
	Previous *revision.Revision `json:"previous,omitempty"`
	Report   protocol.Report    `json:"report"`
	// Originals is how each thing was before Slipway first took it over.
	Originals snapshot `json:"originals"`
	// Stale lists the readers that a failed first boot did not get to restart.
	Stale []string `json:"stale,omitempty"`
	// Passed is the trial of the last change that was kept, for a later look.
	Passed *Trial `json:"passed,omitempty"`
}

type snapshot struct {
	Files   map[string]Entry      `json:"files"`
	Units   map[string]UnitStatus `json:"units"`
	Sysctls map[string]string     `json:"sysctls"`
	// Dirs are the directories that did not exist, parents first.
	Dirs []string `json:"dirs"`
}

func newSnapshot() snapshot {
	return snapshot{Files: map[string]Entry{}, Units: map[string]UnitStatus{}, Sysctls: map[string]string{}}
}

// journal is a change under way. It holds all that is needed to undo it.
type journal struct {
	Format   int                `json:"format"`
	Sequence int64              `json:"sequence"`
	Next     *revision.Revision `json:"next"`
	Before   snapshot           `json:"before"`
	// Readers would be restarted by the change; Disturbed have been.
	Readers   []string `json:"readers"`
	Disturbed []string `json:"disturbed"`
	// These four say what the node must prove; see Trial.
	Excused []string      `json:"excused"`
	Skip    []string      `json:"skip,omitempty"`
	Pods    []Pod         `json:"pods,omitempty"`
	Soak    time.Duration `json:"soak,omitempty"`
	Verdict
	// Checkpoints are kubelet's files that fit only the policy that wrote them.
	Checkpoints []string `json:"checkpoints,omitempty"`
	// VolumeDirs are the directories that static pods will make, parents first.
	VolumeDirs []string `json:"volumeDirs,omitempty"`
	// Network is the kernel's state in the boot NetworkIn, before the change ran any unit or hook.
	Network   json.RawMessage `json:"network,omitempty"`
	NetworkIn string          `json:"networkIn,omitempty"`
	// AwaitsBootAfter is the boot in which a reboot was asked for.
	AwaitsBootAfter string `json:"awaitsBootAfter,omitempty"`
	// BeganIn is set, to the boot in which it began, for a change to what only
	// a boot reads. RestoredIn is the later boot that put the old files back.
	BeganIn    string `json:"beganIn,omitempty"`
	RestoredIn string `json:"restoredIn,omitempty"`
	// Cause is set once the change is being reverted.
	Cause string `json:"cause,omitempty"`
	// Undoes is the order's.
	Undoes bool `json:"undoes,omitempty"`
	// Aborted is set once the guard has stepped in.
	Aborted bool `json:"aborted,omitempty"`
}

// Ledger reads the ledger. A new node has an empty one.
func (e *Engine) Ledger() (*Ledger, error) {
	ledger := &Ledger{Format: Format, Current: &revision.Revision{}, Originals: newSnapshot()}
	_, err := e.load(ledgerPath, ledger)
	return ledger, err
}

// openJournal returns no journal if there is none, or its change has concluded.
func (e *Engine) openJournal() (*Ledger, *journal, error) {
	ledger, err := e.Ledger()
	if err != nil {
		return nil, nil, err
	}
	var j journal
	if found, err := e.load(journalPath, &j); err != nil || !found {
		return ledger, nil, err
	}
	if j.Sequence <= ledger.Report.Sequence {
		return ledger, nil, e.Disk.Write(journalPath, Entry{})
	}
	return ledger, &j, nil
}

func (e *Engine) close(ledger *Ledger, report protocol.Report) error {
	report.Revision = ledger.Current.ID
	ledger.Report = report
	if err := e.save(ledgerPath, ledger); err != nil {
		return err
	}
	return e.Disk.Write(journalPath, Entry{})
}

// adopt makes the journal's Revision the current one. After a failure some of
// what left the spec may still be there, so it stays on the books.
func (l *Ledger) adopt(j *journal, succeeded bool) {
	if l.Joined && l.Current.ID != j.Next.ID {
		l.Previous = l.Current
	}
	keepFirst(l.Originals.Files, j.Before.Files)
	keepFirst(l.Originals.Units, j.Before.Units)
	keepFirst(l.Originals.Sysctls, j.Before.Sysctls)
	l.Originals.Dirs = slices.Compact(slices.Sorted(slices.Values(slices.Concat(l.Originals.Dirs, j.Before.Dirs))))
	l.Joined = succeeded
	if !succeeded {
		l.Current = withLeftovers(j.Next, l.Current)
		l.Stale = slices.Compact(slices.Sorted(slices.Values(slices.Concat(l.Stale, j.Readers))))
		l.Stale = slices.DeleteFunc(l.Stale, func(name string) bool { return slices.Contains(j.Disturbed, name) })
		return
	}
	l.Current, l.Stale = j.Next, nil
	paths, states := map[string]bool{}, j.Next.UnitStates()
	for _, file := range j.Next.Files {
		paths[file.Path] = true
	}
	maps.DeleteFunc(l.Originals.Files, func(path string, _ Entry) bool { return !paths[path] })
	maps.DeleteFunc(l.Originals.Units, func(name string, _ UnitStatus) bool { return states[name] == "" })
	maps.DeleteFunc(l.Originals.Sysctls, func(key, _ string) bool { return j.Next.Sysctls[key] == "" })
}

// withLeftovers adds to next what an unfinished change may not have taken away from old.
func withLeftovers(next, old *revision.Revision) *revision.Revision {
	all := *next
	all.Files, all.Units, all.Sysctls = slices.Clone(next.Files), slices.Clone(next.Units), maps.Collect(maps.All(old.Sysctls))
	maps.Copy(all.Sysctls, next.Sysctls)
	for _, file := range old.Files {
		if successor, stays := next.File(file.Path); !stays || (successor.Section && !file.Section) {
			file.Generated = false // Or the next Revision would inherit it.
			all.Files = append(slices.DeleteFunc(all.Files, func(f revision.File) bool { return f.Path == file.Path }), file)
		}
	}
	states := next.UnitStates()
	for _, unit := range old.Units {
		if states[unit.Name] == "" || (states[unit.Name] == revision.Triggered && unit.State == revision.On) {
			all.Units = append(slices.DeleteFunc(all.Units, func(u revision.Unit) bool { return u.Name == unit.Name }), unit)
		}
	}
	if revision.Hash(all) != revision.Hash(next) {
		all.Seal()
	}
	return &all
}

func keepFirst[V any](first, later map[string]V) {
	for key, value := range later {
		if _, known := first[key]; !known {
			first[key] = value
		}
	}
}

func (l *Ledger) mask(text string) string { return revision.NewMask(l.Current).Replace(text) }

// Mask hides every secret that the node knows: of its Revision, of the one before, and of a change under way.
func (e *Engine) Mask() (*strings.Replacer, error) {
	ledger, err := e.Ledger()
	if err != nil {
		return nil, err
	}
	var j journal
	if _, err := e.load(journalPath, &j); err != nil {
		return nil, err
	}
	known := slices.DeleteFunc([]*revision.Revision{ledger.Current, ledger.Previous, j.Next}, func(r *revision.Revision) bool { return r == nil })
	return revision.NewMask(known...), nil
}

// tidy drops what a committed change has left without use. None of it matters
// to the node's state, so a failure here is of no consequence.
func (e *Engine) tidy(ledger *Ledger) {
	needed := map[string]bool{}
	for _, file := range ledger.Current.Files {
		for dir := path.Dir(file.Path); dir != "/"; dir = path.Dir(dir) {
			needed[dir] = true
		}
	}
	var kept []string
	for _, dir := range slices.Backward(ledger.Originals.Dirs) {
		if needed[dir] || e.Disk.RemoveDir(dir) != nil {
			kept = append(kept, dir)
		}
	}
	slices.Reverse(kept)
	if len(kept) != len(ledger.Originals.Dirs) {
		ledger.Originals.Dirs = kept
		_ = e.save(ledgerPath, ledger)
	}
	_ = e.forgetOldHooks(ledger.Current)
}

func (e *Engine) load(path string, target any) (found bool, err error) {
	entry, err := e.Disk.Read(path)
	if err != nil || !entry.Exists {
		return false, err
	}
	err = stored.Decode(path, entry.Content, Format, target)
	return err == nil, err
}

func (e *Engine) save(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return e.Disk.Write(path, e.Disk.Own(data, 0o600))
}

// HasBegun reports whether the engine has taken an order up.
func (e *Engine) HasBegun(order protocol.Order) (bool, error) {
	ledger, j, err := e.openJournal()
	return err == nil && (j != nil || ledger.Report.Sequence >= order.Sequence), err
}
