// Package memory keeps a process small while it is idle.
package memory

import (
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"golang.org/x/sys/unix"
)

// Trim gives back the heap's garbage, which an idle process would collect only minutes later. It also
// unmaps the program's code, most of which has run only at the start. What runs again is mapped again.
func Trim() {
	debug.FreeOSMemory()
	program, _ := os.Executable() // Without these, nothing is unmapped.
	maps, _ := os.ReadFile("/proc/self/maps")
	for line := range strings.Lines(string(maps)) {
		var start, end uintptr
		_, err := fmt.Sscanf(line, "%x-%x r-xp", &start, &end)
		if err == nil && strings.HasSuffix(line, " "+program+"\n") {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED)
		}
	}
}
