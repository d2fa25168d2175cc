package engine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"slipway/internal/sys/atomicfile"
)

// Entry is what lies at a path: nothing, a link or a file.
type Entry struct {
	Exists  bool   `json:"exists,omitempty"`
	Content []byte `json:"content,omitempty"`
	Link    string `json:"link,omitempty"`
	Mode    uint32 `json:"mode,omitempty"`
	UID     int    `json:"uid,omitempty"`
	GID     int    `json:"gid,omitempty"`
}

// Disk is the node's file system. Each change is atomic and durable.
type Disk interface {
	Read(path string) (Entry, error)
	// Write makes the directories that it needs. An empty Entry removes.
	Write(path string, entry Entry) error
	// MissingDirs lists the directories that a Write would make, parents first.
	MissingDirs(path string) []string
	// RemoveDir fails unless the directory is empty or gone.
	RemoveDir(path string) error
	// Own returns a file that belongs to the user who runs the agent.
	Own(content []byte, mode uint32) Entry
	LookUp(owner string) (uid, gid int, err error)
}

// Root is a Disk under a directory.
type Root string

func (r Root) path(name string) string { return filepath.Join(string(r), name) }

// Read implements Disk.
func (r Root) Read(name string) (Entry, error) {
	info, err := os.Lstat(r.path(name))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Entry{}, nil
	case errors.Is(err, syscall.ENOTDIR):
		return Entry{}, fmt.Errorf("a file is in the way of the directory %s; remove it, or choose another path", path.Dir(name))
	case err != nil:
		return Entry{}, err
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(r.path(name))
		return Entry{Exists: true, Link: target}, err
	case info.IsDir():
		return Entry{}, fmt.Errorf("%s is a directory, where a file should be; remove it, or choose another path", name)
	case !info.Mode().IsRegular():
		return Entry{}, fmt.Errorf("%s is a socket, a pipe or a device, where a file should be; choose another path", name)
	}
	content, err := os.ReadFile(r.path(name))
	stat, _ := info.Sys().(*syscall.Stat_t)
	return Entry{Exists: true, Content: content, Mode: uint32(stat.Mode) & 0o7777, UID: int(stat.Uid), GID: int(stat.Gid)}, err //nolint:unconvert // Narrower on macOS.
}

// Write implements Disk.
func (r Root) Write(name string, entry Entry) error {
	target := r.path(name)
	atomicfile.Sweep(filepath.Dir(target))
	if !entry.Exists {
		return atomicfile.Remove(target)
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	if entry.Link != "" {
		return atomicfile.Symlink(target, entry.Link)
	}
	err := atomicfile.Fill(target, fileMode(entry.Mode), func(file *os.File) error {
		_, err := file.Write(entry.Content)
		return errors.Join(err, file.Chown(entry.UID, entry.GID))
	})
	if errors.Is(err, syscall.EBUSY) {
		// The file is a mount, as /etc/hosts is in a container.
		return os.WriteFile(target, entry.Content, 0)
	}
	return err
}

func fileMode(bits uint32) fs.FileMode {
	mode := fs.FileMode(bits) & fs.ModePerm
	for bit, flag := range map[uint32]fs.FileMode{0o4000: fs.ModeSetuid, 0o2000: fs.ModeSetgid, 0o1000: fs.ModeSticky} {
		if bits&bit != 0 {
			mode |= flag
		}
	}
	return mode
}

// MissingDirs implements Disk.
func (r Root) MissingDirs(name string) []string {
	var missing []string
	for dir := path.Dir(name); dir != "/"; dir = path.Dir(dir) {
		if _, err := os.Stat(r.path(dir)); err == nil {
			break
		}
		missing = append(missing, dir)
	}
	slices.Reverse(missing)
	return missing
}

// RemoveDir implements Disk.
func (r Root) RemoveDir(name string) error {
	if err := syscall.Rmdir(r.path(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Own implements Disk.
func (Root) Own(content []byte, mode uint32) Entry {
	return Entry{Exists: true, Content: content, Mode: mode, UID: os.Getuid(), GID: os.Getgid()}
}

// LookUp implements Disk. A user with no group gets the one it logs in with.
func (Root) LookUp(owner string) (uid, gid int, err error) {
	userName, groupName, hasGroup := strings.Cut(owner, ":")
	if account, err := user.Lookup(userName); err == nil {
		userName = account.Uid
		if !hasGroup {
			groupName = account.Gid
		}
	} else if !hasGroup {
		groupName = "0"
	}
	if group, err := user.LookupGroup(groupName); err == nil {
		groupName = group.Gid
	}
	uid, userErr := strconv.Atoi(userName)
	gid, groupErr := strconv.Atoi(groupName)
	if userErr != nil || groupErr != nil {
		return 0, 0, fmt.Errorf("the node has no user or group %q; use numbers, or create it in userData", owner)
	}
	return uid, gid, nil
}
