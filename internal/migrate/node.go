package migrate

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"slipway/internal/node/paths"
	"slipway/internal/sys/atomicfile"
)

// onNodes lists the migrations of a node's files, in their order. Each can be repeated.
var onNodes = []struct {
	number int
	run    func(root string) error
}{
	{7, hideCNIConfig},
	{8, redirectAgentLink},
}

// lastOn returns the number of the last migration that a node has had; 0 if it has had none.
func lastOn(root string) int {
	text, _ := os.ReadFile(filepath.Join(root, paths.Migrated)) // Without a number, all are run again.
	number, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return number
}

// CheckNode refuses a node that a later release has migrated.
func CheckNode(root string) error {
	if last, known := lastOn(root), onNodes[len(onNodes)-1].number; last > known {
		return fmt.Errorf("the node has had migration %d, but this Slipway knows them up to %d; use a newer Slipway", last, known)
	}
	return nil
}

// Node runs the migrations that a node has not had. There is no way back to an earlier agent afterwards.
func Node(root string) error {
	mark := filepath.Join(root, paths.Migrated)
	if err := os.MkdirAll(filepath.Dir(mark), 0o700); err != nil {
		return err
	}
	last := lastOn(root)
	for _, migration := range onNodes {
		if migration.number <= last {
			continue
		}
		if err := migration.run(root); err != nil {
			return fmt.Errorf("migration %d: %w", migration.number, err)
		}
	}
	newest := onNodes[len(onNodes)-1].number
	if last >= newest {
		return nil
	}
	return atomicfile.Write(mark, fmt.Appendln(nil, newest), 0o600)
}

func hideCNIConfig(root string) error {
	if err := os.Chmod(filepath.Join(root, paths.CNIConfig), 0o600); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

const firstAgentLink = "/usr/local/bin/slipway"

// redirectAgentLink keeps the old link, since the node's Revision may name it until its next change.
func redirectAgentLink(root string) error {
	if Leftovers(root) == nil {
		return nil
	}
	return atomicfile.Symlink(filepath.Join(root, firstAgentLink), paths.AgentPath)
}

// Leftovers lists what an earlier release has put outside Slipway's own directories. A user's own CLI is not among it.
func Leftovers(root string) []string {
	if target, _ := os.Readlink(filepath.Join(root, firstAgentLink)); paths.Within(target, paths.StoreDir) {
		return []string{firstAgentLink}
	}
	return nil
}

// AgentArgs is migration 9. It drops the word that came first when the CLI and the agent were one program.
// User data on EC2 keeps that word, as other user data would replace the machines.
func AgentArgs(args []string) []string {
	if len(args) > 0 && args[0] == "agent" {
		return args[1:]
	}
	return args
}

// IsUnmigratedNode is a shell's test for a node of 0.1 or 0.2, whose agent lies where the CLI does not look.
const IsUnmigratedNode = "test -e " + paths.Identity + " && test ! -e " + paths.Migrated
