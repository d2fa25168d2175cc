// Package atomicfile replaces files so that a crash or a full disk leaves
// either the old content or the new, never a part.
package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Write replaces the file at path with data.
func Write(path string, data []byte, mode fs.FileMode) error {
	return Fill(path, mode, func(file *os.File) error {
		_, err := file.Write(data)
		return err
	})
}

// Fill replaces the file at path with one that fill writes, unless fill fails.
func Fill(path string, mode fs.FileMode, fill func(*os.File) error) error {
	release, _ := lockDir(filepath.Dir(path), syscall.LOCK_SH)
	defer release()
	file, err := os.CreateTemp(filepath.Dir(path), temporaryPrefix+"*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	// The mode comes after fill because a change of owner clears set-id bits.
	if err := errors.Join(fill(file), file.Chmod(mode), file.Sync(), file.Close()); err != nil {
		return err
	}
	return rename(file.Name(), path)
}

// Symlink replaces whatever is at path with a link to target.
func Symlink(path, target string) error {
	release, _ := lockDir(filepath.Dir(path), syscall.LOCK_SH)
	defer release()
	temporary := filepath.Join(filepath.Dir(path), temporaryPrefix+"link")
	if err := Remove(temporary); err != nil {
		return err
	}
	if err := os.Symlink(target, temporary); err != nil {
		return err
	}
	return rename(temporary, path)
}

// Remove deletes path durably. A missing file is no error.
func Remove(path string) error {
	if err := os.Remove(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return syncDir(path)
}

// Sweep deletes what a crash in the middle of a write left in dir. While
// any process is writing there, it does nothing.
func Sweep(dir string) {
	release, busy := lockDir(dir, syscall.LOCK_EX|syscall.LOCK_NB)
	defer release()
	if busy {
		return
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if matched, _ := filepath.Match(temporaryPrefix+"*", entry.Name()); matched {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// lockDir keeps Sweep and writers apart. A file system with no locks goes without.
func lockDir(path string, how int) (release func(), busy bool) {
	dir, err := os.Open(path)
	if err != nil {
		return func() {}, false
	}
	return func() { dir.Close() }, errors.Is(syscall.Flock(int(dir.Fd()), how), syscall.EWOULDBLOCK)
}

// The leading dot keeps kubelet and systemd from reading a half-written file.
const temporaryPrefix = ".slipway-tmp-"

func rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return syncDir(to)
}

func syncDir(child string) error {
	dir, err := os.Open(filepath.Dir(child))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
