package engine

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"slipway/internal/node/revision"
)

const (
	sectionStart = "# Begin of Slipway's lines.\n"
	sectionEnd   = "# End of Slipway's lines.\n"
)

// entryFor returns what should lie at a file's path, given what does.
func (e *Engine) entryFor(file revision.File, found Entry) (Entry, error) {
	if file.Link != "" {
		return Entry{Exists: true, Link: file.Link}, nil
	}
	entry := e.Disk.Own(file.Content, file.Mode)
	if file.Section {
		if found.Exists && found.Link == "" {
			entry = found
		}
		entry.Content = withSection(found.Content, file.Content)
	}
	if file.Owner != "" {
		var err error
		if entry.UID, entry.GID, err = e.Disk.LookUp(file.Owner); err != nil {
			return entry, fmt.Errorf("%s: %w", file.Path, err)
		}
	}
	return entry, nil
}

// without returns what should lie at a path once a file of Slipway's has left it.
func without(file revision.File, found, original Entry) Entry {
	if !file.Section {
		return original
	}
	found.Content = withSection(found.Content, nil)
	if len(found.Content) == 0 && len(original.Content) == 0 {
		return original // The file was made for the section.
	}
	return found
}

// withSection replaces Slipway's lines in a shared file. With none, it removes them.
func withSection(whole, lines []byte) []byte {
	before, _, after := cutSection(whole)
	if len(lines) == 0 {
		return slices.Concat(before, after)
	}
	if len(before) > 0 && !bytes.HasSuffix(before, []byte("\n")) {
		before = append(bytes.Clone(before), '\n')
	}
	return slices.Concat(before, []byte(sectionStart), lines, []byte(sectionEnd), after)
}

func cutSection(whole []byte) (before, lines, after []byte) {
	before, rest, _ := bytes.Cut(whole, []byte(sectionStart))
	lines, after, closed := bytes.Cut(rest, []byte(sectionEnd))
	if !closed {
		return before, nil, rest // With the end mark gone, no line is surely ours.
	}
	return before, lines, after
}

func (a Entry) equal(b Entry) bool {
	return a.Exists == b.Exists && a.Link == b.Link && a.Mode == b.Mode && a.UID == b.UID && a.GID == b.GID && bytes.Equal(a.Content, b.Content)
}

// put writes an entry unless it is there already.
func (e *Engine) put(path string, entry Entry) error {
	if found, err := e.Disk.Read(path); err == nil && found.equal(entry) {
		return nil
	}
	if err := e.Disk.Write(path, entry); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

func (e *Engine) writeFiles(ledger *Ledger, changes []revision.FileChange) error {
	for _, change := range changes {
		entry, err := e.Disk.Read(change.Path)
		if err != nil {
			return err
		}
		// A section that stays keeps its place among the others' lines.
		if change.Old != nil && (change.New == nil || !change.Old.Section) {
			entry = without(*change.Old, entry, ledger.Originals.Files[change.Path])
		}
		if change.New != nil {
			if entry, err = e.entryFor(*change.New, entry); err != nil {
				return err
			}
		}
		if err := e.put(change.Path, entry); err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) restoreFiles(before snapshot) error {
	// kubelet acts on a manifest at once, so the files that it names come first.
	for _, manifests := range []bool{false, true} {
		for _, path := range slices.Sorted(maps.Keys(before.Files)) {
			if isManifest(path) != manifests {
				continue
			}
			if err := e.put(path, before.Files[path]); err != nil {
				return err
			}
		}
	}
	for _, dir := range slices.Backward(before.Dirs) {
		_ = e.Disk.RemoveDir(dir) // What a hook put there is not ours to remove.
	}
	return nil
}

// edits finds the files of a Revision that are not as they were written.
func (e *Engine) edits(r *revision.Revision) map[string]revision.Found {
	edited := map[string]revision.Found{}
	for _, file := range r.Files {
		found, _ := e.Disk.Read(file.Path) // What cannot be read counts as missing.
		if wanted, err := e.entryFor(file, found); err == nil && wanted.equal(found) {
			continue
		}
		if file.Section {
			_, found.Content, _ = cutSection(found.Content)
		}
		if file.Secret {
			found.Content = nil
		}
		edited[file.Path] = revision.Found{Missing: !found.Exists, Content: found.Content, Link: found.Link, Mode: found.Mode}
	}
	return edited
}
