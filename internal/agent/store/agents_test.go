package store

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"slipway/internal/agent/records"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
)

func TestAnOrderCanNameOnlyAnAgentOfTheStore(t *testing.T) {
	s := Store{records.Root(t.TempDir())}
	genuine, damaged := fmt.Sprintf("%x", sha256.Sum256([]byte("program"))), strings.Repeat("a", 64)
	outside := "../../../var/lib/kubelet/pods/1/volumes/scratch"
	for _, name := range []string{genuine, damaged, outside} {
		if err := s.Root.WriteFile(paths.AgentBinaryPath(name), []byte("program"), os.ModePerm); err != nil {
			t.Fatal(err)
		}
	}
	if err := s.VerifyAgent(genuine); err != nil {
		t.Errorf("the genuine agent is refused: %v", err)
	}
	for name, want := range map[string]string{
		outside:                    "is no SHA-256 digest",
		genuine + "/../" + genuine: "is no SHA-256 digest",
		genuine + "\n":             "is no SHA-256 digest",
		damaged:                    "is damaged",
		strings.Repeat("b", 64):    "does not have the agent",
	} {
		if err := s.VerifyAgent(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", name, err, want)
		}
	}
}

func TestAnUpgradeStaysPendingUntilTheOldAgentIsLinked(t *testing.T) {
	s, old := Store{records.Root(t.TempDir())}, strings.Repeat("a", 64)
	marker, link := string(s.PendingUpgrade()), s.Root.Path(paths.AgentPath)
	if err := s.PendingUpgrade().Write(Upgrade{From: old}); err != nil {
		t.Fatal(err)
	}
	// The link's directory is missing.
	if err := s.UndoUpgrade(Upgrade{From: old}); err == nil || !strings.Contains(err.Error(), "cannot go back to the old agent") {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat(marker); err != nil {
		t.Errorf("the upgrade is no longer pending: %v", err)
	}

	if err := errors.Join(os.MkdirAll(filepath.Dir(link), 0o755), s.UndoUpgrade(Upgrade{From: old})); err != nil {
		t.Fatal(err)
	}
	if target, _ := os.Readlink(link); target != paths.AgentBinaryPath(old) {
		t.Errorf("the agent is %q", target)
	}
	if _, err := os.Stat(marker); !os.IsNotExist(err) {
		t.Errorf("the upgrade is still pending: %v", err)
	}
}

func TestAnUpgradeKeepsTheAgentThatItCameFrom(t *testing.T) {
	s := Store{records.Root(t.TempDir())}
	for _, digest := range []string{"older", "old", "new"} {
		if err := s.Root.WriteFile(paths.AgentBinaryPath(digest), nil, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(os.MkdirAll(s.Root.Path(filepath.Dir(paths.AgentPath)), 0o755), s.link(paths.AgentPath, "old"),
		s.BeginUpgrade(protocol.Order{Agent: "new"})); err != nil {
		t.Fatal(err)
	}
	if rescue, _ := os.Readlink(s.Root.Path(paths.RescuePath)); s.InstalledAgent() != "new" || rescue != paths.AgentBinaryPath("old") {
		t.Errorf("the agent is %s, and the rescue %s", s.InstalledAgent(), rescue)
	}
	err := s.KeepUpgrade(s.PendingUpgrade().Value())
	_, isPending, _ := s.PendingUpgrade().Read()
	if want := []string{paths.AgentBinaryPath("new"), paths.AgentBinaryPath("old")}; err != nil || isPending || !slices.Equal(s.Files(), want) {
		t.Errorf("the store has %q, and pending is %t: %v", s.Files(), isPending, err)
	}
}
