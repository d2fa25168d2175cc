package backup

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"slipway/internal/sys/atomicfile"
	"slipway/internal/sys/text"
)

// Dir is a node's directory of one cluster's backups. Other clusters' may lie there too.
type Dir struct{ Path, Cluster string }

// Names lists them, the oldest first.
func (d Dir) Names() (names []string) {
	entries, _ := os.ReadDir(d.Path) // There may be none yet.
	for _, entry := range entries {
		if ClusterOf(entry.Name()) == d.Cluster {
			names = append(names, entry.Name())
		}
	}
	return names
}

// Add has write make a file that needs so many bytes on the way. Only then do old ones go.
func (d Dir) Add(name string, needs int64, keep int, write func(path string) error) error {
	if err := os.MkdirAll(d.Path, 0o700); err != nil {
		return err
	}
	atomicfile.Sweep(d.Path)
	if err := NeedRoom(d.Path, needs); err != nil {
		return err
	}
	if err := write(filepath.Join(d.Path, name)); err != nil {
		return err
	}
	budget, _, err := space(d.Path)
	if err != nil {
		return err
	}
	if d.sharesDisk() {
		budget /= 10
	}
	return d.prune(name, keep, budget)
}

// NeedRoom refuses to take more than half of what a disk has free. A full one would stop etcd and the pods.
func NeedRoom(dir string, bytes int64) error {
	_, free, err := space(dir)
	if err == nil && free < 2*bytes {
		err = fmt.Errorf("%s has %s free, and needs %s", dir, text.Bytes(free), text.Bytes(2*bytes))
	}
	return err
}

func space(dir string) (total, free int64, err error) {
	var disk syscall.Statfs_t
	err = syscall.Statfs(dir, &disk)
	return int64(disk.Blocks * uint64(disk.Bsize)), int64(disk.Bavail * uint64(disk.Bsize)), err
}

// sharesDisk is false if the directory is a file system of its own.
func (d Dir) sharesDisk() bool {
	var own, parent syscall.Stat_t
	return syscall.Stat(d.Path, &own) != nil || syscall.Stat(filepath.Dir(d.Path), &parent) != nil || own.Dev == parent.Dev
}

// prune keeps the one that was added, even if a wrong clock has left later names. Two stay whatever their size.
func (d Dir) prune(added string, keep int, budget int64) error {
	names := append(slices.DeleteFunc(d.Names(), func(name string) bool { return name == added }), added)
	slices.Reverse(names)
	for i, name := range names {
		path := filepath.Join(d.Path, name)
		if info, err := os.Stat(path); err == nil {
			budget -= info.Size()
		}
		if i < keep && (budget >= 0 || i < 2) {
			continue
		}
		if err := atomicfile.Remove(path); err != nil {
			return err
		}
	}
	return nil
}
