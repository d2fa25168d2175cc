package state

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// fileLock is a lock in a directory. The kernel holds it for this process, so a holder that dies leaves none behind.
type fileLock struct {
	in   *directory
	file *os.File
}

func (d *directory) lock(operation string) (heldLock, error) {
	for {
		if err := os.MkdirAll(d.dir, 0o700); err != nil {
			return nil, err
		}
		file, err := os.OpenFile(d.path(lockFile), os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			return nil, err
		}
		if err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
			file.Close()
			if errors.Is(err, unix.EWOULDBLOCK) {
				return nil, lockedBy(d.holder())
			}
			return nil, fmt.Errorf("cannot lock %s: %w", d.dir, err)
		}
		held := &fileLock{in: d, file: file}
		if held.keep() != nil {
			file.Close() // The last holder removed the file after we opened it.
			continue
		}
		_ = file.Truncate(0)
		fmt.Fprint(file, describeHolder(operation))
		d.held.Store(held)
		return held, nil
	}
}

// keep sees that the locked file still has its name. Unlock removes it.
func (l *fileLock) keep() error {
	opened, _ := l.file.Stat()
	named, err := os.Stat(l.file.Name())
	if err != nil || !os.SameFile(opened, named) {
		return errLockLost
	}
	return nil
}

func (l *fileLock) release() {
	l.in.held.Store(nil)
	if l.keep() == nil {
		_ = os.Remove(l.file.Name())
		_ = os.Remove(l.in.dir) // Succeeds only if no state was ever written.
	}
	l.file.Close()
}

// checkLock stops a holder who has lost the lock from undoing the next one's work.
func (d *directory) checkLock() error {
	if held := d.held.Load(); held != nil {
		return held.keep()
	}
	return nil
}

func (d *directory) holder() string {
	text, _ := os.ReadFile(d.path(lockFile))
	return cmp.Or(string(text), "another process")
}

// Holder tries the lock, as the file of a holder that was killed stays.
func (d *directory) Holder() string {
	file, err := os.Open(d.path(lockFile))
	if err != nil {
		return ""
	}
	defer file.Close()
	if unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB) == nil {
		return ""
	}
	return d.holder()
}

func (d *directory) Unlock() (string, error) {
	holder := d.holder()
	err := os.Remove(d.path(lockFile))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return holder, err
}
