package artifact

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"slipway/internal/node/protocol"
)

// AgentName is the agent's name in a bundle.
const AgentName = "slipway"

// FindAgent returns slipway-agent for an architecture: the file that $SLIPWAY_AGENT names,
// one that was installed with this program, or the bundle's.
func FindAgent(ctx context.Context, arch string, bundle *Bundle) (File, error) {
	self, _ := os.Executable()
	self, _ = filepath.EvalSymlinks(self)
	return findAgent(ctx, filepath.Dir(self), arch, bundle)
}

func findAgent(ctx context.Context, dir, arch string, bundle *Bundle) (File, error) {
	if given := os.Getenv("SLIPWAY_AGENT"); given != "" {
		if ArchOf(given) != arch {
			return File{}, fmt.Errorf("SLIPWAY_AGENT: %s is not a Linux program for %s", given, arch)
		}
		return agentFile(ctx, given)
	}
	// go install names it slipway-agent. A tarball has it beside the program, and a package under lib.
	name, unfit := "slipway-linux-"+arch, error(nil)
	for _, candidate := range []string{"slipway-agent", name, filepath.Join("..", "lib", "slipway", name)} {
		candidate = filepath.Join(dir, candidate)
		if ArchOf(candidate) != arch {
			continue
		}
		file, err := agentFile(ctx, candidate)
		if err == nil {
			return file, nil
		}
		unfit = cmp.Or(unfit, err)
	}
	if key := (Key{Agent, arch, AgentName}); bundle != nil {
		if _, isBundled := bundle.Find(key); isBundled {
			file, err := bundle.Get(ctx, bundle.Kubernetes, key)
			if err == nil {
				err = checkProtocol(ctx, "the bundle's agent", file)
			}
			if err == nil {
				return file, nil
			}
			unfit = cmp.Or(unfit, err)
		}
	}
	return File{}, errors.Join(unfit, fmt.Errorf("nodes need slipway-agent for linux/%s; put it beside this program as %s, "+
		"or name it in SLIPWAY_AGENT; in a clone, go install ./cmd/... installs both", arch, name))
}

// nodeLoaders are glibc's on Debian and Ubuntu.
var nodeLoaders = []string{"/lib64/ld-linux-x86-64.so.2", "/lib/ld-linux-aarch64.so.1"}

// agentFile refuses what a plain `go install` makes on a system such as Alpine or NixOS.
func agentFile(ctx context.Context, program string) (File, error) {
	if loader := interpreterOf(program); loader != "" && !slices.Contains(nodeLoaders, loader) {
		return File{}, fmt.Errorf("nodes cannot run %s as their agent, since it needs %s; build it with CGO_ENABLED=0, as make install does", program, loader)
	}
	file, err := LocalFile(program)
	if err != nil {
		return file, err
	}
	return file, checkProtocol(ctx, program, file)
}

// checkProtocol looks for the agent's banner in its file, which may be for another architecture and so cannot be run.
func checkProtocol(ctx context.Context, what string, file File) error {
	content := bytes.NewBuffer(make([]byte, 0, file.Size+bytes.MinRead))
	if err := file.CopyTo(ctx, content); err != nil {
		return err
	}
	if !bytes.Contains(content.Bytes(), protocol.BannerBytes()) {
		return fmt.Errorf("%s is not the slipway-agent of this release, which speaks protocol %s", what, protocol.Number)
	}
	return nil
}
