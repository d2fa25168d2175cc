package revision

import (
	"maps"
	"slices"

	"slipway/internal/node/systemd"
	"slipway/internal/node/versions"
)

// Facts are how a node departs from the Revision that it last took.
type Facts struct {
	// Joined is false until a Revision has been in force in full.
	Joined bool `json:"joined"`
	// Edited holds the owned files that are no longer as they were written.
	Edited map[string]Found `json:"edited,omitempty"`
	// Drifted lists the units that are not in their declared state.
	Drifted []string `json:"strayed,omitempty"`
	// Stale lists the units and components that a failed first boot did not get to restart.
	Stale []string `json:"stale,omitempty"`
	// Sysctls holds the declared settings whose live value is another.
	Sysctls map[string]string `json:"sysctls,omitempty"`
	// HooksRun holds, by hook, the digests that have run to success.
	HooksRun map[string][]string `json:"hooksRun,omitempty"`
}

// Found is what lies at a path. A secret's content is left out.
type Found struct {
	Missing bool   `json:"missing,omitempty"`
	Content []byte `json:"content,omitempty"`
	Link    string `json:"link,omitempty"`
	Mode    uint32 `json:"mode,omitempty"`
}

// Change is the work that takes a node to a Revision. The CLI shows it and the
// agent does it, from the same comparison.
type Change struct {
	Files []FileChange
	// Start, Stop and Release list the units that become On, that cease to
	// be, and that go back to how they were before Slipway.
	Start, Stop, Release []string
	// Restart lists the units and components whose files changed.
	Restart  []string
	Sysctls  []SysctlChange
	Packages []string
	Hooks    []Hook
	Reboot   bool
	// Checkpoints lists the files of kubelet's resource managers that must go.
	// Pods would lose the CPUs and memory noted there, so the node is drained first.
	Checkpoints []string
	// Eviction says that the thresholds change at which kubelet evicts pods.
	Eviction bool
	// MaxPods is kubelet's new limit, if that changes.
	MaxPods int
}

// NeedsDrain reports whether the node's pods must move away first.
func (c Change) NeedsDrain() bool { return c.Reboot || len(c.Checkpoints) > 0 }

// FileChange has no Old for a new file, and no New for a removed one.
type FileChange struct {
	Path     string
	Old, New *File
	Edited   *Found
}

// SysctlChange has no New for a setting that gets its first value back.
type SysctlChange struct{ Key, Old, New string }

// Diff compares a node, which is at old but for facts, with next.
func Diff(old, next *Revision, facts Facts) Change {
	change := Change{Files: diffFiles(old, next, facts), Sysctls: diffSysctls(old, next, facts)}
	change.diffUnits(old, next, facts)
	change.findRestarts(old, next, facts)
	change.diffKubelet(old, next)
	for _, name := range next.Packages {
		if !facts.Joined || !slices.Contains(old.Packages, name) {
			change.Packages = append(change.Packages, name)
		}
	}
	for _, hook := range next.Hooks {
		if isDue(hook, facts) {
			change.Hooks = append(change.Hooks, hook)
		}
	}
	return change
}

// IsEmpty reports whether there is nothing to do.
func (c Change) IsEmpty() bool {
	return len(c.Files)+len(c.Start)+len(c.Stop)+len(c.Release)+len(c.Restart)+len(c.Sysctls)+len(c.Packages)+len(c.Hooks) == 0
}

func isDue(hook Hook, facts Facts) bool {
	if hook.Run == FirstBoot && facts.Joined {
		return false
	}
	return !slices.Contains(facts.HooksRun[hook.Name], hook.Digest)
}

func diffFiles(old, next *Revision, facts Facts) []FileChange {
	byPath := map[string]FileChange{}
	for i, file := range old.Files {
		byPath[file.Path] = FileChange{Path: file.Path, Old: &old.Files[i]}
	}
	for i, file := range next.Files {
		byPath[file.Path] = FileChange{Path: file.Path, Old: byPath[file.Path].Old, New: &next.Files[i]}
	}
	var changes []FileChange
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		change := byPath[path]
		if found, edited := facts.Edited[path]; edited {
			change.Edited = &found
		}
		if change.Old == nil || change.New == nil || change.Edited != nil || change.Old.Identity() != change.New.Identity() {
			changes = append(changes, change)
		}
	}
	return changes
}

func diffSysctls(old, next *Revision, facts Facts) []SysctlChange {
	live := map[string]string{}
	for key := range next.Sysctls {
		live[key] = ""
	}
	maps.Copy(live, old.Sysctls)
	maps.Copy(live, facts.Sysctls)
	var changes []SysctlChange
	for _, key := range slices.Sorted(maps.Keys(live)) {
		if live[key] != next.Sysctls[key] {
			changes = append(changes, SysctlChange{key, live[key], next.Sysctls[key]})
		}
	}
	return changes
}

// UnitStates returns the declared state of each unit.
func (r *Revision) UnitStates() map[string]UnitState {
	states := map[string]UnitState{}
	for _, unit := range r.Units {
		states[unit.Name] = unit.State
	}
	return states
}

func (c *Change) diffUnits(old, next *Revision, facts Facts) {
	before, after := old.UnitStates(), next.UnitStates()
	for _, unit := range next.Units {
		changes := before[unit.Name] != unit.State || slices.Contains(facts.Drifted, unit.Name)
		switch {
		case unit.State == On && (changes || !facts.Joined):
			c.Start = append(c.Start, unit.Name)
		case unit.State == Off && changes, unit.State == Triggered && before[unit.Name] == On:
			c.Stop = append(c.Stop, unit.Name)
		}
	}
	for _, unit := range old.Units {
		if after[unit.Name] == "" {
			c.Release = append(c.Release, unit.Name)
		}
	}
}

func (c *Change) findRestarts(old, next *Revision, facts Facts) {
	readers := map[string]bool{}
	for _, name := range facts.Stale {
		readers[name] = true
	}
	for _, file := range c.Files {
		latest := file.New
		if latest == nil {
			latest = file.Old
		}
		c.Reboot = c.Reboot || (latest.Reboot && facts.Joined)
		for _, name := range latest.Restart {
			readers[name] = true
		}
	}
	for _, component := range next.Components {
		// Another kubelet may name the same static pod differently, and would start it beside the old one.
		if old.ComponentDigest(component.Name) != next.ComponentDigest(component.Name) || old.Kubernetes != next.Kubernetes {
			readers[component.Name] = true
		}
	}
	// kubelet would wait on an API server that hangs without etcd, before it started etcd.
	if _, has := next.Component(versions.APIServer); has && readers[versions.Etcd] {
		readers[versions.APIServer] = true
	}
	before, after := old.UnitStates(), next.UnitStates()
	for name := range readers {
		isNew := before[name] == "" && after[name] == Triggered
		if isNew || after[name] == Off || slices.Contains(c.Stop, name) || slices.Contains(c.Release, name) {
			continue
		}
		if IsUnit(name) && (systemd.Type(name) == "slice" || systemd.Type(name) == "target") {
			continue // A restart would take its members down; a reload is enough.
		}
		c.Restart = append(c.Restart, name)
	}
	slices.Sort(c.Restart)
}

// ComponentDigest changes with all that a component reads at its start. It is
// empty for a component that the Revision does not have.
func (r *Revision) ComponentDigest(name string) string {
	component, ok := r.Component(name)
	if !ok {
		return ""
	}
	inputs := []string{Hash(component)}
	for _, file := range r.Files {
		if !file.Generated && slices.Contains(file.Restart, name) {
			inputs = append(inputs, file.Identity())
		}
	}
	return Hash(inputs)
}
