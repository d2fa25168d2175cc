//go:build !linux

package memory

import "runtime/debug"

// Trim gives back the heap's garbage.
func Trim() { debug.FreeOSMemory() }
