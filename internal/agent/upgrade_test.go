package agent

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"slipway/internal/node/paths"
)

func TestAnOrderCanNameOnlyAnAgentOfTheStore(t *testing.T) {
	root := t.TempDir()
	genuine, damaged := fmt.Sprintf("%x", sha256.Sum256([]byte("program"))), strings.Repeat("a", 64)
	outside := "../../../var/lib/kubelet/pods/1/volumes/scratch"
	for _, name := range []string{genuine, damaged, outside} {
		if err := writeFile(filepath.Join(root, paths.AgentBinaryPath(name)), []byte("program"), os.ModePerm); err != nil {
			t.Fatal(err)
		}
	}
	if err := verifyAgent(root, genuine); err != nil {
		t.Errorf("the genuine agent is refused: %v", err)
	}
	for name, want := range map[string]string{
		outside:                    "is no SHA-256 digest",
		genuine + "/../" + genuine: "is no SHA-256 digest",
		genuine + "\n":             "is no SHA-256 digest",
		damaged:                    "is damaged",
		strings.Repeat("b", 64):    "does not have the agent",
	} {
		if err := verifyAgent(root, name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", name, err, want)
		}
	}
}

func TestAnUpgradeStaysPendingUntilTheOldAgentIsLinked(t *testing.T) {
	root, old := t.TempDir(), strings.Repeat("a", 64)
	marker, link := filepath.Join(root, upgradePath), filepath.Join(root, paths.AgentPath)
	if err := writeJSON(marker, pendingUpgrade{From: old}); err != nil {
		t.Fatal(err)
	}
	// The link's directory is missing.
	if err := undoUpgrade(root, old); err == nil || !strings.Contains(err.Error(), "cannot go back to the old agent") {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat(marker); err != nil {
		t.Errorf("the upgrade is no longer pending: %v", err)
	}

	if err := errors.Join(os.MkdirAll(filepath.Dir(link), 0o755), undoUpgrade(root, old)); err != nil {
		t.Fatal(err)
	}
	if target, _ := os.Readlink(link); target != paths.AgentBinaryPath(old) {
		t.Errorf("the agent is %q", target)
	}
	if _, err := os.Stat(marker); !os.IsNotExist(err) {
		t.Errorf("the upgrade is still pending: %v", err)
	}
}
