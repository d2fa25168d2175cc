package migrate

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"slipway/internal/node/keyring"
	"slipway/internal/node/paths"
	"slipway/internal/node/versions"
	"slipway/internal/pki"
)

func TestFlagsOfFormat1BecomeOperations(t *testing.T) {
	const roll, ownRoll = `"roll": {"command": "node reboot --all"}`, `"roll": {"command": "node replace --all", "endsUnfinished": true}`
	for flags, want := range map[string]string{
		`"founded": true`:                       "",
		`"unfinished": true`:                    "apply: making machines",
		`"unfinished": true, "rewriting": true`: "apply: rewriting",
		`"unfinished": true, "restoring": true`: "restore: making machines",
		`"rewriting": true, "restoring": true`:  "restore: rewriting",
		roll:                                    "node reboot --all: changing",
		`"unfinished": true, ` + roll:           "apply: making machines, node reboot --all: changing",
		`"unfinished": true, ` + ownRoll:        "node replace --all: making machines",
	} {
		type operation struct{ Command, Phase string }
		var record struct {
			Format    int
			Operation *operation
			Suspended []operation
		}
		data, err := StateFromFormat1([]byte(`{"format": 1, ` + flags + "}"))
		if err = errors.Join(err, json.Unmarshal(data, &record)); err != nil || record.Format != 2 {
			t.Fatalf("%s: format %d, %v", flags, record.Format, err)
		}
		var got []string
		if record.Operation != nil {
			for _, each := range slices.Insert(record.Suspended, 0, *record.Operation) {
				got = append(got, each.Command+": "+each.Phase)
			}
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%s gives %q, want %q", flags, got, want)
		}
	}
}

func TestOnlyAKarpenterPoolWithNoSettingsChanges(t *testing.T) {
	data, err := StateFromFormat1([]byte(`{"spec": {"pools": [{"karpenter": true}, {"karpenter": {"expireAfter": "1h"}}, {"max": 9007199254740993}]}}`))
	if want := `[{"karpenter":{}},{"karpenter":{"expireAfter":"1h"}},{"max":9007199254740993}]`; err != nil || !strings.Contains(string(data), want) {
		t.Errorf("got %s, %v", data, err)
	}
}

func TestTheDerivedLoginKeyOutlivesItsSource(t *testing.T) {
	keys := pki.Keys{"sa.key": []byte("first")}
	Keys(keys)
	pinned := keys[keyring.LoginKey]
	keys["sa.key"] = []byte("rotated")
	Keys(keys)
	if len(pinned) == 0 || !slices.Equal(keys[keyring.LoginKey], pinned) {
		t.Errorf("the key was %x, and is %x", pinned, keys[keyring.LoginKey])
	}
}

func TestAClusterThatNamesNoEtcdHasThatOfTheFirstRelease(t *testing.T) {
	if tag := UnrecordedEtcd(versions.Kubernetes{Minor: 33}); tag != "3.5.21-0" {
		t.Errorf("got %s", tag)
	}
}

func TestOnlyFlagsThatSortingWouldChangeAreNoted(t *testing.T) {
	if note := FlagOrderNote(map[string][]string{"one": {"x"}, "sorted": {"a", "b"}}); note != "" {
		t.Errorf("got %q", note)
	}
	if note := FlagOrderNote(map[string][]string{"sorted": {"a", "b"}, "issuer": {"b", "a"}}); !strings.HasSuffix(note, ": issuer\n") {
		t.Errorf("got %q", note)
	}
}

func put(t *testing.T, root, path, content string) string {
	t.Helper()
	file := filepath.Join(root, path)
	if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(content), 0o644)); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestAReleasedNodeIsMigratedOnce(t *testing.T) {
	root := t.TempDir()
	config, link := put(t, root, paths.CNIConfig, "{}"), put(t, root, firstAgentLink, "")
	if err := errors.Join(os.Remove(link), os.Symlink(paths.AgentBinaryPath("old"), link), Node(root)); err != nil {
		t.Fatal(err)
	}
	info, _ := os.Stat(config)
	if target, _ := os.Readlink(link); target != paths.AgentPath || info.Mode() != 0o600 || len(Leftovers(root)) != 1 {
		t.Errorf("the link leads to %s, and the config has mode %s", target, info.Mode())
	}
	if err := errors.Join(os.Chmod(config, 0o640), Node(root), CheckNode(root)); err != nil {
		t.Fatal(err)
	}
	if info, _ := os.Stat(config); info.Mode() != 0o640 {
		t.Error("a migration ran again")
	}
}

func TestAUsersOwnCLIIsLeftAlone(t *testing.T) {
	root := t.TempDir()
	cli := put(t, root, firstAgentLink, "the CLI")
	err := Node(root)
	if content, _ := os.ReadFile(cli); err != nil || string(content) != "the CLI" || Leftovers(root) != nil {
		t.Errorf("it holds %q: %v", content, err)
	}
}

func TestANodeOfALaterReleaseIsRefused(t *testing.T) {
	root := t.TempDir()
	put(t, root, paths.Migrated, "1000\n")
	if err := CheckNode(root); err == nil || !strings.Contains(err.Error(), "use a newer Slipway") {
		t.Errorf("got %v", err)
	}
}
