package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
	"slipway/internal/sys/diff"
)

// Include adds one node's change to a step.
func (s *Step) Include(node string, old, next *revision.Revision, change revision.Change, more ...diff.Line) {
	s.Nodes = append(s.Nodes, node)
	for _, line := range append(Describe(old, next, change), more...) {
		s.AddLine(node, line)
	}
	s.Restarts = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Restarts, restarts(old, next, change)))))
	stops := slices.ContainsFunc(slices.Concat(change.Stop, change.Release), func(name string) bool { return old.UnitStates()[name] != revision.Off })
	s.Drains = s.Drains || change.NeedsDrain()
	switch {
	case change.Reboot:
		s.Disruption, s.Reason = Reboot, "a file changes that is read only at boot"
	case s.Disruption == Reboot:
	case len(s.Restarts) > 0:
		s.Disruption, s.Reason = Restart, "files of "+strings.Join(s.Restarts, ", ")+" change"
	case stops:
		s.Disruption, s.Reason = Restart, "a unit stops"
	case s.Disruption == "":
		s.Disruption, s.Reason = Reload, "no process stops"
	}
}

// restarts leaves out what is merely started, or stopped for good.
func restarts(old, next *revision.Revision, change revision.Change) []string {
	before := old.UnitStates()
	return slices.DeleteFunc(slices.Clone(change.Restart), func(name string) bool {
		if revision.IsUnit(name) {
			return slices.Contains(change.Start, name) && before[name] == ""
		}
		return old.ComponentDigest(name) == "" || next.ComponentDigest(name) == ""
	})
}

// AddLine notes that a line holds for a node.
func (s *Step) AddLine(node string, line diff.Line) {
	i := slices.IndexFunc(s.Changes, func(known diff.Line) bool {
		return known.What == line.What && known.Op == line.Op && known.Note == line.Note && slices.Equal(known.Diff, line.Diff)
	})
	if i < 0 {
		i, s.Changes = len(s.Changes), append(s.Changes, line)
	}
	s.Changes[i].Nodes = append(s.Changes[i].Nodes, node)
}

// Settle drops the node lists of lines that hold for all the step's nodes.
func (s *Step) Settle() {
	for i, line := range s.Changes {
		if len(line.Nodes) == len(s.Nodes) {
			s.Changes[i].Nodes = nil
		}
	}
}

// Describe puts a change into lines.
func Describe(old, next *revision.Revision, change revision.Change) []diff.Line {
	var lines []diff.Line
	if old.Kubernetes != next.Kubernetes {
		lines = append(lines, diff.Line{Op: diff.Tilde, What: "Kubernetes", Note: old.Kubernetes + " to " + next.Kubernetes, OneWay: true})
	}
	for _, file := range change.Files {
		if !isImplied(file, old.Kubernetes != next.Kubernetes) {
			lines = append(lines, describeFile(file))
		}
	}
	for _, checkpoint := range change.Checkpoints {
		lines = append(lines, diff.Line{Op: diff.Minus, What: checkpoint, Note: "kubelet's checkpoint of the old policy"})
	}
	lines = append(lines, describeUnits(old, change)...)
	for _, setting := range change.Sysctls {
		lines = append(lines, diff.Line{Op: opFor(setting.Old != "", setting.New != ""), What: "sysctl " + setting.Key, Note: setting.New})
	}
	for _, name := range change.Packages {
		lines = append(lines, diff.Line{Op: diff.Plus, What: "package " + name, OneWay: true})
	}
	for _, hook := range change.Hooks {
		lines = append(lines, diff.Line{Op: diff.Plus, What: "hook " + hook.Name, OneWay: true})
	}
	for _, name := range old.Packages {
		if !slices.Contains(next.Packages, name) {
			lines = append(lines, diff.Line{Op: diff.Minus, What: "package " + name, Note: "stays installed"})
		}
	}
	return append(lines, describeSettings(old, next, len(lines) == 0)...)
}

// isImplied picks out changes that follow from one that is shown.
func isImplied(file revision.FileChange, upgrade bool) bool {
	latest := cmp.Or(file.New, file.Old)
	return file.Edited == nil && (latest.Generated || (upgrade && paths.Within(latest.Link, paths.StoreDir)))
}

func opFor(before, after bool) diff.Op {
	switch {
	case !before:
		return diff.Plus
	case !after:
		return diff.Minus
	default:
		return diff.Tilde
	}
}

func describeFile(change revision.FileChange) diff.Line {
	if change.New == nil && change.Old.Generated {
		change.New = change.Old // It is made anew; what matters is the edit that this undoes.
	}
	line := diff.Line{Op: opFor(change.Old != nil, change.New != nil), What: change.Path}
	if change.New == nil {
		return line
	}
	old, next := *cmp.Or(change.Old, &revision.File{}), *change.New
	var notes []string
	if found := change.Edited; found != nil && found.Missing {
		notes, old.Content = append(notes, "removed by hand"), next.Content
	} else if found != nil {
		notes, old.Content, old.Mode, old.Link = append(notes, "edited by hand"), found.Content, found.Mode, found.Link
	}
	switch {
	case next.Link != "":
		notes = append(notes, "link to "+next.Link)
	case next.Secret && change.Old == nil:
		notes = append(notes, "secret")
	case next.Secret || old.Secret:
		if old.Stamp != next.Stamp {
			notes = append(notes, "secret changed")
		}
	default:
		line.Diff = diff.Text(old.Content, next.Content)
	}
	if change.Old != nil && old.Mode != next.Mode && old.Mode != 0 && next.Link == "" {
		notes = append(notes, fmt.Sprintf("mode %04o to %04o", old.Mode, next.Mode))
	} else if change.Old == nil && next.Link == "" {
		notes = append(notes, fmt.Sprintf("mode %04o", next.Mode))
	}
	if old.Owner != next.Owner {
		notes = append(notes, "owner "+cmp.Or(next.Owner, "root"))
	}
	line.OneWay = next.OneWay != "" && (change.Old == nil || change.Old.Identity() != next.Identity())
	if line.OneWay {
		notes = append(notes, next.OneWay)
	}
	line.Note = strings.Join(notes, ", ")
	return line
}

func describeUnits(old *revision.Revision, change revision.Change) []diff.Line {
	var lines []diff.Line
	before := old.UnitStates()
	for _, name := range change.Start {
		line := diff.Line{Op: diff.Plus, What: "unit " + name, Note: "starts"}
		if before[name] == revision.On {
			line.Op, line.Note = diff.Tilde, "is not running or not enabled, and starts"
		}
		lines = append(lines, line)
	}
	for _, name := range change.Stop {
		lines = append(lines, diff.Line{Op: diff.Tilde, What: "unit " + name, Note: "stops"})
	}
	for _, name := range change.Release {
		lines = append(lines, diff.Line{Op: diff.Minus, What: "unit " + name})
	}
	return lines
}

// describeSettings covers what is in a Revision but in no file.
func describeSettings(old, next *revision.Revision, nothingElse bool) []diff.Line {
	var lines []diff.Line
	for _, component := range next.Components {
		if before, existed := old.Component(component.Name); !existed || (before.Image != component.Image && old.Kubernetes == next.Kubernetes) {
			lines = append(lines, diff.Line{Op: opFor(existed, true), What: "pod " + component.Name, Note: component.Image})
		}
	}
	for _, component := range old.Components {
		if _, stays := next.Component(component.Name); !stays {
			lines = append(lines, diff.Line{Op: diff.Minus, What: "pod " + component.Name})
		}
	}
	for _, setting := range []struct {
		what      string
		old, next any
	}{
		{"certificates", old.Certificates, next.Certificates},
		{"backup schedule", old.Backup, next.Backup},
		{"virtual address", old.FloatingAddress, next.FloatingAddress},
	} {
		if revision.Hash(setting.old) != revision.Hash(setting.next) {
			lines = append(lines, diff.Line{Op: diff.Tilde, What: setting.what})
		}
	}
	if nothingElse && lines == nil && old.ID != next.ID {
		lines = append(lines, diff.Line{Op: diff.Tilde, What: "settings of hooks, checks or restarts"})
	}
	return lines
}
