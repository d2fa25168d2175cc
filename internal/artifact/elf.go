package artifact

import (
	"debug/elf"
	"io"
	"strings"
)

// interpreterOf returns the loader that a program names. One that needs no
// library may still name it, and ldd does not say so.
func interpreterOf(program string) string {
	file, err := elf.Open(program)
	if err != nil {
		return ""
	}
	defer file.Close()
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			name, _ := io.ReadAll(segment.Open())
			return strings.TrimRight(string(name), "\x00")
		}
	}
	return ""
}

// ArchOf returns the architecture of a Linux program; "" for any other file.
func ArchOf(program string) string {
	file, err := elf.Open(program)
	if err != nil {
		return ""
	}
	defer file.Close()
	return map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64"}[file.Machine]
}
