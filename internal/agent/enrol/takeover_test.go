package enrol

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"slipway/internal/agent/records"
	"slipway/internal/agent/store"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/systemd"
)

const agentUnit = paths.SystemUnitDir + "/" + systemd.AgentUnit

// releasedNode has the links and the unit of 0.1, and an agent that the CLI has lent it.
func releasedNode(t *testing.T) records.Root {
	root := records.Root(t.TempDir())
	err := errors.Join(
		root.WriteFile(agentUnit, []byte("[Service]\nExecStart=/usr/local/bin/slipway agent\n"), 0o644),
		root.WriteFile(paths.AgentBinaryPath("new"), nil, 0o755),
		os.MkdirAll(root.Path("/usr/local/bin"), 0o755),
		os.Symlink(paths.AgentBinaryPath("old"), root.Path("/usr/local/bin/slipway")),
		os.Symlink(paths.AgentBinaryPath("old"), root.Path(paths.RescuePath)),
		os.Symlink(root.Path(paths.AgentBinaryPath("new")), root.Path(paths.LentAgentPath(protocol.Number))))
	if err != nil {
		t.Fatal(err)
	}
	return root
}

// filesOf returns each file's content, or its target.
func filesOf(root records.Root) map[string]string {
	files := map[string]string{}
	_ = filepath.WalkDir(string(root), func(path string, entry fs.DirEntry, _ error) error {
		if target, err := os.Readlink(path); err == nil {
			files[path] = target
		} else if content, _ := os.ReadFile(path); !entry.IsDir() {
			files[path] = string(content)
		}
		return nil
	})
	return files
}

func TestATakeoverInstallsTheAgentAndMigratesTheNode(t *testing.T) {
	root, works := releasedNode(t), func() error { return nil }
	// Up to here the power may fail, and the next apply must then take the node over again.
	stillNeedsIt := func() error {
		if digest := (store.Store{Root: root}).InstalledAgent(); digest != "" {
			t.Errorf("the node reports the agent %q before its service is up", digest)
		}
		return nil
	}
	if err := takeOver(root, works, stillNeedsIt); err != nil {
		t.Fatal(err)
	}
	files := filesOf(root)
	if !strings.Contains(files[root.Path(agentUnit)], "ExecStart="+paths.AgentPath+"\n") {
		t.Errorf("the unit is:\n%s", files[root.Path(agentUnit)])
	}
	if (store.Store{Root: root}).InstalledAgent() == "" || !root.Has(paths.Migrated) {
		t.Errorf("the node is not taken over: %v", files)
	}
}

func TestANodeGetsItsAgentBackIfTheNewOneDoesNotStart(t *testing.T) {
	root, restarts, failure := releasedNode(t), 0, errors.New("it does not start")
	before := filesOf(root)
	err := takeOver(root, func() error { restarts++; return nil }, func() error { return failure })
	if !errors.Is(err, failure) || restarts != 2 {
		t.Errorf("got %v after %d restarts", err, restarts)
	}
	if after := filesOf(root); !maps.Equal(after, before) {
		t.Errorf("the node has\n%v\nand had\n%v", after, before)
	}
}
