// Package disktest stands in for a full disk.
package disktest

import (
	"syscall"
	"testing"
)

// LimitFileSize makes this process's writes past a size fail, until the test ends.
func LimitFileSize(t *testing.T, size uint64) {
	t.Helper()
	var before syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_FSIZE, &before); err != nil {
		t.Fatal(err)
	}
	set := func(limit syscall.Rlimit) {
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit); err != nil {
			t.Fatal(err)
		}
	}
	set(syscall.Rlimit{Cur: size, Max: before.Max})
	t.Cleanup(func() { set(before) })
}
