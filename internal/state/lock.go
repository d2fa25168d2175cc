package state

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Lock has the kernel hold it for this process, so a holder that dies leaves none behind.
func (d directory) Lock(operation string) (release func(), err error) {
	for {
		if err := os.MkdirAll(string(d), 0o700); err != nil {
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
			return nil, fmt.Errorf("cannot lock %s: %w", string(d), err)
		}
		if !isStillLinked(file) {
			file.Close() // The last holder removed the file after we opened it.
			continue
		}
		_ = file.Truncate(0)
		fmt.Fprint(file, describeHolder(operation))
		return func() { d.release(file) }, nil
	}
}

func (d directory) release(file *os.File) {
	if isStillLinked(file) {
		_ = os.Remove(file.Name())
		_ = os.Remove(string(d)) // Succeeds only if no state was ever written.
	}
	file.Close()
}

func isStillLinked(file *os.File) bool {
	opened, _ := file.Stat()
	named, err := os.Stat(file.Name())
	return err == nil && os.SameFile(opened, named)
}

func (d directory) holder() string {
	text, _ := os.ReadFile(d.path(lockFile))
	return cmp.Or(string(text), "another process")
}

func (d directory) Unlock() (string, error) {
	holder := d.holder()
	err := os.Remove(d.path(lockFile))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return holder, err
}

func describeHolder(operation string) string {
	host, _ := os.Hostname()
	return fmt.Sprintf("%s@%s (slipway %s, process %d, since %s)", cmp.Or(os.Getenv("USER"), fmt.Sprint("uid ", os.Getuid())),
		host, operation, os.Getpid(), time.Now().UTC().Format(time.RFC3339))
}

func lockedBy(holder string) error {
	return fmt.Errorf("the cluster is locked by %s; wait for it to end, or run slipway unlock if it hangs", holder)
}
