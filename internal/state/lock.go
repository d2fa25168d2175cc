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

// Lock takes the cluster's lock for an operation. The kernel holds it for this
// process, so a holder that dies leaves none behind.
func (s Store) Lock(operation string) (release func(), err error) {
	for {
		if err := os.MkdirAll(s.Dir, 0o700); err != nil {
			return nil, err
		}
		file, err := os.OpenFile(s.path(lockFile), os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			return nil, err
		}
		if err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
			file.Close()
			if errors.Is(err, unix.EWOULDBLOCK) {
				return nil, fmt.Errorf("the cluster is locked by %s; wait for it to end, or run slipway unlock if it hangs", s.holder())
			}
			return nil, fmt.Errorf("cannot lock %s: %w", s.Dir, err)
		}
		if !isStillLinked(file) {
			file.Close() // The last holder removed the file after we opened it.
			continue
		}
		host, _ := os.Hostname()
		_ = file.Truncate(0)
		fmt.Fprintf(file, "%s@%s (slipway %s, process %d, since %s)", cmp.Or(os.Getenv("USER"), fmt.Sprint("uid ", os.Getuid())),
			host, operation, os.Getpid(), time.Now().UTC().Format(time.RFC3339))
		return func() { s.release(file) }, nil
	}
}

func (s Store) release(file *os.File) {
	if isStillLinked(file) {
		_ = os.Remove(file.Name())
		_ = os.Remove(s.Dir) // Succeeds only if no state was ever written.
	}
	file.Close()
}

func isStillLinked(file *os.File) bool {
	opened, _ := file.Stat()
	named, err := os.Stat(file.Name())
	return err == nil && os.SameFile(opened, named)
}

func (s Store) holder() string {
	text, _ := os.ReadFile(s.path(lockFile))
	return cmp.Or(string(text), "another process")
}

// Unlock takes the lock away from its holder, whom it returns; "" if none.
func (s Store) Unlock() (string, error) {
	holder := s.holder()
	err := os.Remove(s.path(lockFile))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return holder, err
}
