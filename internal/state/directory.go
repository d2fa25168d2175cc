package state

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"

	"slipway/internal/backup"
	"slipway/internal/sys/atomicfile"
)

// Home returns the default directory of all state.
func Home() (string, error) {
	if home := os.Getenv("SLIPWAY_HOME"); home != "" {
		return filepath.Abs(home)
	}
	if base := os.Getenv("XDG_STATE_HOME"); base != "" {
		return filepath.Join(base, "slipway"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", errors.New("there is no home directory to keep state in; set SLIPWAY_HOME")
	}
	return filepath.Join(home, ".local", "state", "slipway"), nil
}

// directory is a folder on this machine.
type directory struct {
	dir string
	// held is the lock, while this process has taken it.
	held atomic.Pointer[fileLock]
}

func newDirectory(dir string) *directory { return &directory{dir: dir} }

func (d *directory) String() string { return d.dir }

func (d *directory) path(name string) string { return filepath.Join(d.dir, name) }

func (d *directory) read(name string) ([]byte, error) { return os.ReadFile(d.path(name)) }

func (d *directory) write(name string, data []byte) error {
	if err := d.checkLock(); err != nil {
		return err
	}
	if dir := filepath.Dir(name); dir != "." {
		if err := os.MkdirAll(d.path(dir), 0o700); err != nil {
			return err
		}
	}
	return atomicfile.Write(d.path(name), data, 0o600)
}

func (d *directory) removeInputs(chosen func(name string) bool) (err error) {
	atomicfile.Sweep(d.path(inputDir))
	entries, _ := os.ReadDir(d.path(inputDir)) // There may be none.
	for _, entry := range entries {
		if chosen(entry.Name()) {
			err = errors.Join(err, os.Remove(filepath.Join(d.path(inputDir), entry.Name())))
		}
	}
	return err
}

func (*directory) forgetOlder(string) error { return nil }

func (d *directory) children() (names []string, err error) {
	entries, err := os.ReadDir(d.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if _, err := os.Stat(filepath.Join(d.path(entry.Name()), recordFile)); err == nil {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

func (d *directory) child(name string) folder { return newDirectory(d.path(name)) }

func (d *directory) KeepSnapshot(name string, write func(path string) error) (string, error) {
	path := filepath.Join(d.path(snapshotDir), name)
	if err := os.MkdirAll(d.path(snapshotDir), 0o700); err != nil {
		return path, err
	}
	return path, write(path)
}

// Remove takes the folder too, if nothing else is in it.
func (d *directory) Remove() (kept string, err error) {
	if err := d.checkLock(); err != nil {
		return "", err
	}
	atomicfile.Sweep(d.dir)
	atomicfile.Sweep(d.path(snapshotDir))
	var names []string
	snapshots, _ := os.ReadDir(d.path(snapshotDir)) // There may be none.
	for _, snapshot := range snapshots {
		if backup.IsFileName(snapshot.Name()) {
			names = append(names, filepath.Join(snapshotDir, snapshot.Name()))
		}
	}
	if err := d.removeInputs(isInputFile); err != nil {
		return "", err
	}
	for _, name := range append(names, historyFile, recordFile, keysFile, lockFile) {
		if err := os.RemoveAll(d.path(name)); err != nil {
			return "", err
		}
	}
	_ = syscall.Rmdir(d.path(snapshotDir))
	_ = syscall.Rmdir(d.path(inputDir))
	_ = os.Remove(d.dir)
	return "", nil
}
