package artifact

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
)

// AgentName is the agent's name in a bundle.
const AgentName = "slipway"

// FindAgent returns the Linux build of Slipway for an architecture: the file
// that $SLIPWAY_AGENT names, this program, one shipped with it, or the bundle's.
func FindAgent(ctx context.Context, arch string, bundle *Bundle) (File, error) {
	if given := os.Getenv("SLIPWAY_AGENT"); given != "" {
		if ArchOf(given) != arch {
			return File{}, fmt.Errorf("SLIPWAY_AGENT: %s is not a Linux program for %s", given, arch)
		}
		return LocalFile(given)
	}
	self, _ := os.Executable()
	self, _ = filepath.EvalSymlinks(self)
	for _, candidate := range []string{self, filepath.Join(filepath.Dir(self), "slipway-linux-"+arch)} {
		if ArchOf(candidate) == arch {
			return LocalFile(candidate)
		}
	}
	if bundle != nil {
		if _, ok := bundle.Find(Key{Agent, arch, AgentName}); ok {
			return bundle.Get(ctx, bundle.Kubernetes, Key{Agent, arch, AgentName})
		}
	}
	return File{}, fmt.Errorf("nodes need Slipway's build for linux/%[1]s; put it beside this program as slipway-linux-%[1]s, or name it in SLIPWAY_AGENT", arch)
}
