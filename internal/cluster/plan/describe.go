package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"slipway/internal/effect"
	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
	"slipway/internal/sys/diff"
)

// describe puts a change into lines.
func describe(old, next *revision.Revision, change revision.Change) []effect.Effect {
	var lines []effect.Effect
	if old.Kubernetes != next.Kubernetes {
		lines = append(lines, effect.Effect{Op: diff.Tilde, What: "Kubernetes", Note: old.Kubernetes + " to " + next.Kubernetes, OneWay: true})
	}
	if old.EtcdMinor() != next.EtcdMinor() {
		lines = append(lines, effect.Effect{Op: diff.Tilde, What: "etcd", Note: old.EtcdMinor() + " to " + next.EtcdMinor(), OneWay: true})
	}
	for _, file := range change.Files {
		if flags, isConfig := describeKubeadmConfig(old, next, file); isConfig {
			lines = append(lines, flags...)
		} else if !isImplied(file, old.Kubernetes != next.Kubernetes) {
			lines = append(lines, describeFile(file))
		}
	}
	for _, checkpoint := range change.Checkpoints {
		lines = append(lines, effect.Effect{Op: diff.Minus, What: checkpoint, Note: "kubelet's checkpoint of the old policy"})
	}
	lines = append(lines, describeUnits(old, change)...)
	for _, setting := range change.Sysctls {
		lines = append(lines, effect.Effect{Op: opFor(setting.Old != "", setting.New != ""), What: "sysctl " + setting.Key, Note: setting.New})
	}
	for _, name := range change.Packages {
		lines = append(lines, effect.Effect{Op: diff.Plus, What: "package " + name, OneWay: true})
	}
	for _, hook := range change.Hooks {
		lines = append(lines, effect.Effect{Op: diff.Plus, What: "hook " + hook.Name, OneWay: true})
	}
	for _, name := range old.Packages {
		if !slices.Contains(next.Packages, name) {
			lines = append(lines, effect.Effect{Op: diff.Minus, What: "package " + name, Note: "stays installed"})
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

func isOneWay(change revision.FileChange) bool {
	return change.New != nil && change.New.OneWay != "" && (change.Old == nil || change.Old.Identity() != change.New.Identity())
}

func describeFile(change revision.FileChange) effect.Effect {
	if change.New == nil && change.Old.Generated {
		change.New = change.Old // It is made anew; what matters is the edit that this undoes.
	}
	line := effect.Effect{Op: opFor(change.Old != nil, change.New != nil), What: change.Path}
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
	case next.Holds != "":
		notes = append(notes, next.Holds)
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
	} else if change.Old == nil && next.Link == "" && next.Holds == "" {
		notes = append(notes, fmt.Sprintf("mode %04o", next.Mode))
	}
	if old.Owner != next.Owner {
		notes = append(notes, "owner "+cmp.Or(next.Owner, "root"))
	}
	line.OneWay = isOneWay(change)
	if line.OneWay {
		notes = append(notes, next.OneWay)
	}
	line.Note = strings.Join(notes, ", ")
	return line
}

func describeUnits(old *revision.Revision, change revision.Change) []effect.Effect {
	var lines []effect.Effect
	before := old.UnitStates()
	for _, name := range change.Start {
		line := effect.Effect{Op: diff.Plus, What: "unit " + name, Note: "starts"}
		if before[name] == revision.On {
			line.Op, line.Note = diff.Tilde, "is not running or not enabled, and starts"
		}
		lines = append(lines, line)
	}
	for _, name := range change.Stop {
		lines = append(lines, effect.Effect{Op: diff.Tilde, What: "unit " + name, Note: "stops"})
	}
	for _, name := range change.Release {
		lines = append(lines, effect.Effect{Op: diff.Minus, What: "unit " + name})
	}
	return lines
}

// describeSettings covers what is in a Revision but in no file.
func describeSettings(old, next *revision.Revision, nothingElse bool) []effect.Effect {
	var lines []effect.Effect
	for _, component := range next.Components {
		if before, existed := old.Component(component.Name); !existed || (before.Image != component.Image && old.Kubernetes == next.Kubernetes) {
			lines = append(lines, effect.Effect{Op: opFor(existed, true), What: "pod " + component.Name, Note: component.Image})
		}
	}
	for _, component := range old.Components {
		if _, stays := next.Component(component.Name); !stays {
			lines = append(lines, effect.Effect{Op: diff.Minus, What: "pod " + component.Name})
		}
	}
	for _, setting := range []struct {
		what      string
		old, next any
	}{
		{"certificates", old.Certificates, next.Certificates},
		{"backup schedule", old.Backup, next.Backup},
		{"SSH keys", old.LoginKeys, next.LoginKeys},
		{"the login that only reads", cmp.Or(old.RotatedReaderKey, old.ReaderKey), cmp.Or(next.RotatedReaderKey, next.ReaderKey)},
		{"virtual address", old.FloatingAddress, next.FloatingAddress},
	} {
		if revision.Hash(setting.old) != revision.Hash(setting.next) {
			lines = append(lines, effect.Effect{Op: diff.Tilde, What: setting.what})
		}
	}
	if nothingElse && lines == nil && old.ID != next.ID {
		lines = append(lines, effect.Effect{Op: diff.Tilde, What: "settings of hooks, checks or restarts"})
	}
	return lines
}
