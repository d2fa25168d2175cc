package engine

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"slipway/internal/node/paths"
)

func text(content string) Entry { return Entry{Exists: true, Content: []byte(content), Mode: 0o644} }

func (n *node) content(name string) string { return string(n.files[name].Content) }

// place changes a file behind the engine's back.
func (n *node) place(name string, entry Entry) {
	if !entry.Exists {
		delete(n.files, name)
		return
	}
	for _, dir := range n.MissingDirs(name) {
		n.dirs[dir] = true
	}
	n.files[name] = entry
}

func (n *node) Read(name string) (Entry, error) {
	entry := n.files[name]
	entry.Content = bytes.Clone(entry.Content)
	return entry, nil
}

func (n *node) Write(name string, entry Entry) error {
	verb := "write "
	if !entry.Exists {
		verb = "remove "
	}
	if n.step(verb+name) == diskFull || (n.unwritable[name] && entry.Exists) {
		return errors.New("no space left on device")
	}
	n.place(name, entry)
	n.syncPods()
	return nil
}

func (n *node) MissingDirs(name string) (missing []string) {
	for dir := path.Dir(name); dir != "/" && !n.dirs[dir]; dir = path.Dir(dir) {
		missing = slices.Insert(missing, 0, dir)
	}
	return missing
}

func (n *node) RemoveDir(dir string) error {
	n.step("rmdir " + dir)
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(n.files)), maps.Keys(n.dirs)) {
		if name != dir && paths.Within(name, dir) {
			return errors.New("directory not empty")
		}
	}
	delete(n.dirs, dir)
	return nil
}

func (*node) Own(content []byte, mode uint32) Entry {
	return Entry{Exists: true, Content: content, Mode: mode}
}

func (*node) LookUp(owner string) (uid, gid int, err error) {
	if _, err := fmt.Sscanf(owner, "%d:%d", &uid, &gid); err != nil {
		return 0, 0, fmt.Errorf("no user %q", owner)
	}
	return uid, gid, nil
}
