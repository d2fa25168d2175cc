package local

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// failingOnce returns an engine whose first call fails with the message, and the file that lists its calls.
func failingOnce(t *testing.T, message string) (engine, string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "engine")
	script := `#!/bin/sh
echo "$*" >>"$0.calls"
[ "$(wc -l <"$0.calls")" -gt 1 ] && exit 0
echo '` + message + `' >&2
exit 125
`
	if err := os.WriteFile(path, []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	return engine(path), path + ".calls"
}

func TestRemovalWaitsForANodeThatIsSlowToEnd(t *testing.T) {
	for name, test := range map[string]struct {
		message string
		retried bool
	}{
		"podman":        {"Error: cannot remove container 5e4f as it could not be stopped: given PIDs did not die within timeout", true},
		"docker":        {"Error response from daemon: tried to kill container, but did not receive an exit event", true},
		"another fault": {"Error: database is corrupt", false},
	} {
		t.Run(name, func(t *testing.T) {
			e, log := failingOnce(t, test.message)
			p := &Provider{memory: memory{Engine: e}}
			err := p.removeAll(t.Context(), []string{"5e4f"})
			calls, _ := os.ReadFile(log)
			count := strings.Count(string(calls), "rm --force --volumes 5e4f\n")
			if test.retried && (err != nil || count != 2) {
				t.Errorf("got %v after %d calls, want success after 2", err, count)
			}
			if !test.retried && (err == nil || !strings.Contains(err.Error(), test.message) || count != 1) {
				t.Errorf("got %v after %d calls, want the engine's message after 1", err, count)
			}
		})
	}
}

func TestAListingOutlastsAnEntryThatVanishes(t *testing.T) {
	for message, isRetried := range map[string]bool{
		"Error: no volume with name 2788 found in database: no such volume": true,
		"Error: No such container: 5e4f":                                    true,
		"Error: database is corrupt":                                        false,
	} {
		e, _ := failingOnce(t, message)
		p := &Provider{memory: memory{Engine: e}}
		if err := p.removeVolumes(t.Context(), "-etcd"); (err == nil) != isRetried {
			t.Errorf("after %q, got %v", message, err)
		}
	}
}

func TestTheEnginesCopyOfALayerIsRemoved(t *testing.T) {
	path, temporary := filepath.Join(t.TempDir(), "engine"), t.TempDir()
	t.Setenv("TMPDIR", temporary)
	if err := os.WriteFile(path, []byte("#!/bin/sh\ntee \"$TMPDIR/copy\" >\"$0.got\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	err := engine(path).unpackInto(t.Context(), "build", strings.NewReader("layer"))
	got, _ := os.ReadFile(path + ".got")
	left, _ := os.ReadDir(temporary)
	if err != nil || string(got) != "layer" || len(left) != 0 {
		t.Errorf("got %v; the engine read %q, and left %v", err, got, left)
	}
}
