package state

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"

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

func (d *directory) purge(dir string, chosen func(name string) bool) error {
	if err := d.checkLock(); err != nil {
		return err
	}
	atomicfile.Sweep(d.path(dir))
	names, err := d.sizes(dir)
	for name := range names {
		if chosen(name) {
			err = errors.Join(err, os.Remove(filepath.Join(d.path(dir), name)))
		}
	}
	return err
}

func (d *directory) sizes(dir string) (map[string]int64, error) {
	entries, err := os.ReadDir(d.path(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return map[string]int64{}, nil
	}
	sizes := map[string]int64{}
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil { // Else it is gone by now.
			sizes[entry.Name()] = info.Size()
		}
	}
	return sizes, err
}

func (d *directory) open(_ context.Context, name string) (io.ReadCloser, error) {
	return os.Open(d.path(name))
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

func (d *directory) put(name string, write func(path string) error) error {
	if err := os.MkdirAll(filepath.Dir(d.path(name)), 0o700); err != nil {
		return err
	}
	return write(d.path(name))
}

// remove takes the folder too, if nothing else is in it.
func (d *directory) remove() error {
	atomicfile.Sweep(d.dir)
	for _, name := range []string{historyFile, recordFile, keysFile, lockFile} {
		if err := os.RemoveAll(d.path(name)); err != nil {
			return err
		}
	}
	_ = syscall.Rmdir(d.path(snapshotDir))
	_ = syscall.Rmdir(d.path(inputDir))
	_ = os.Remove(d.dir)
	return nil
}
