package artifact

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// AgentName is the agent's name in a bundle.
const AgentName = "slipway"

// FindAgent returns the Linux build of Slipway for an architecture: the file
// that $SLIPWAY_AGENT names, this program, one shipped with it, or the bundle's.
func FindAgent(ctx context.Context, arch string, bundle *Bundle) (File, error) {
	self, _ := os.Executable()
	self, _ = filepath.EvalSymlinks(self)
	return findAgent(ctx, self, arch, bundle)
}

func findAgent(ctx context.Context, self, arch string, bundle *Bundle) (File, error) {
	if given := os.Getenv("SLIPWAY_AGENT"); given != "" {
		if ArchOf(given) != arch {
			return File{}, fmt.Errorf("SLIPWAY_AGENT: %s is not a Linux program for %s", given, arch)
		}
		return agentFile(given)
	}
	// A tarball has it beside the program, and a package under lib.
	dir, name := filepath.Dir(self), "slipway-linux-"+arch
	for _, candidate := range []string{self, filepath.Join(dir, name), filepath.Join(dir, "..", "lib", "slipway", name)} {
		if ArchOf(candidate) == arch {
			return agentFile(candidate)
		}
	}
	if bundle != nil {
		if _, ok := bundle.Find(Key{Agent, arch, AgentName}); ok {
			return bundle.Get(ctx, bundle.Kubernetes, Key{Agent, arch, AgentName})
		}
	}
	return File{}, fmt.Errorf("nodes need Slipway's build for linux/%s; put it beside this program as %s, or name it in SLIPWAY_AGENT", arch, name)
}

// nodeLoaders are glibc's on Debian and Ubuntu.
var nodeLoaders = []string{"/lib64/ld-linux-x86-64.so.2", "/lib/ld-linux-aarch64.so.1"}

// agentFile refuses what a plain `go install` makes on a system such as Alpine or NixOS.
func agentFile(program string) (File, error) {
	if loader := interpreterOf(program); loader != "" && !slices.Contains(nodeLoaders, loader) {
		return File{}, fmt.Errorf("nodes cannot run %s as their agent, since it needs %s; build it with CGO_ENABLED=0, as make install does", program, loader)
	}
	return LocalFile(program)
}
