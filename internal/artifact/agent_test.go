package artifact

import (
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"slipway/internal/node/protocol"
)

// linuxProgram is the least of a program: its architecture, and the loader that it names.
func linuxProgram(machine elf.Machine, loader string) []byte {
	const headerSize, segmentSize = 64, 56
	header := elf.Header64{Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Machine: uint16(machine), Version: 1, Phoff: headerSize, Phentsize: segmentSize, Phnum: 1}
	segment := elf.Prog64{Off: headerSize + segmentSize, Filesz: uint64(len(loader))}
	if loader != "" {
		segment.Type = uint32(elf.PT_INTERP)
	}
	data, _ := binary.Append(nil, binary.LittleEndian, header)
	data, _ = binary.Append(data, binary.LittleEndian, segment)
	return append(data, loader+protocol.Banner...)
}

func TestTheAgentIsFoundWhereverSlipwayIsInstalled(t *testing.T) {
	t.Setenv("SLIPWAY_AGENT", "")
	amd64, arm64, macOS := linuxProgram(elf.EM_X86_64, ""), linuxProgram(elf.EM_AARCH64, ""), []byte("no ELF")
	older := amd64[:len(amd64)-len(protocol.Banner)]
	for name, c := range map[string]struct {
		files         map[string][]byte
		found, refuse string
	}{
		"go install": {files: map[string][]byte{"bin/slipway-agent": amd64}, found: "bin/slipway-agent"},
		"against glibc": {files: map[string][]byte{"bin/slipway-agent": linuxProgram(elf.EM_X86_64, "/lib64/ld-linux-x86-64.so.2")},
			found: "bin/slipway-agent"},
		"a tarball": {files: map[string][]byte{"bin/slipway-agent": macOS, "bin/slipway-linux-amd64": amd64}, found: "bin/slipway-linux-amd64"},
		"a package": {files: map[string][]byte{"bin/slipway-agent": arm64, "lib/slipway/slipway-linux-amd64": amd64},
			found: "lib/slipway/slipway-linux-amd64"},
		"a leftover beside a package": {files: map[string][]byte{"bin/slipway-linux-amd64": older, "lib/slipway/slipway-linux-amd64": amd64},
			found: "lib/slipway/slipway-linux-amd64"},
		"only a leftover": {files: map[string][]byte{"bin/slipway-linux-amd64": older},
			refuse: "bin/slipway-linux-amd64 is not the slipway-agent of this release"},
		"against musl": {files: map[string][]byte{"bin/slipway-agent": linuxProgram(elf.EM_X86_64, "/lib/ld-musl-x86_64.so.1")},
			refuse: "since it needs /lib/ld-musl-x86_64.so.1; build it with CGO_ENABLED=0"},
		"misnamed": {files: map[string][]byte{"bin/slipway-linux-amd64": arm64},
			refuse: "nodes need slipway-agent for linux/amd64; put it beside this program as slipway-linux-amd64"},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			for path, data := range c.files {
				if err := os.MkdirAll(filepath.Dir(filepath.Join(root, path)), 0o755); err != nil {
					t.Fatal(err)
				}
				if err := os.WriteFile(filepath.Join(root, path), data, 0o755); err != nil {
					t.Fatal(err)
				}
			}
			got, err := findAgent(t.Context(), filepath.Join(root, "bin"), "amd64", nil)
			if c.refuse != "" {
				if err == nil || !strings.Contains(err.Error(), c.refuse) {
					t.Fatalf("got %v, want %q", err, c.refuse)
				}
			} else if want, _ := LocalFile(filepath.Join(root, c.found)); err != nil || got.SHA256 != want.SHA256 {
				t.Fatalf("did not get %s: %v", c.found, err)
			}
		})
	}
}
