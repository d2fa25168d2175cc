package rehearsal

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"slipway/internal/artifact"
	"slipway/internal/config"
	"slipway/internal/config/compile/compiletest"
	"slipway/internal/config/problem"
	"slipway/internal/config/problem/problemtest"
	"slipway/internal/node/versions"
)

type silence struct{}

func (silence) Progress(string, string) {}
func (silence) Done(string, string)     {}
func (silence) Warn(string)             {}

// load takes what compiletest.Load does. The machine has a bundle of 1.34.3, with busybox.
func load(t *testing.T, text string) Spec {
	t.Helper()
	var files []artifact.Key
	for _, image := range []string{"docker.io/library/busybox:stable", versions.AuthenticatorImage} {
		files = append(files, artifact.Key{Kind: artifact.Image, Arch: runtime.GOARCH, Name: image})
	}
	index, _ := json.Marshal(map[string]any{"format": artifact.Format, "kubernetes": "1.34.3", "files": files})
	bundle := t.TempDir()
	if err := os.WriteFile(filepath.Join(bundle, "bundle.json"), index, 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SLIPWAY_BUNDLE", bundle)
	input, problems := compiletest.Load(t, text)
	return Spec{input, problems}
}

// prepare returns the stand-in compiled, which must need nothing from outside.
func prepare(t *testing.T, text string) (*Rehearsal, *config.Target) {
	t.Helper()
	r, err := Prepare(t.Context(), load(t, text), nil, silence{})
	if err != nil {
		t.Fatal(err)
	}
	return r, compiled(t, r.next)
}

func compiled(t *testing.T, s *standIn) *config.Target {
	t.Helper()
	problems := &problem.List{}
	target, _ := config.Offline(t.Context(), s.Input, problems)
	problemtest.Expect(t, problems, "")
	for _, pool := range target.Pools {
		for _, file := range pool.Revision.Files {
			if file.Remote != nil {
				t.Errorf("%s would be read from AWS", file.Path)
			}
		}
	}
	return target
}

func expectLines(t *testing.T, got []string, want string) {
	t.Helper()
	problemtest.Equal(t, strings.Join(got, "\n"), strings.TrimSpace(want))
}

func contentOf(t *testing.T, target *config.Target, pool, path string) string {
	t.Helper()
	file, found := target.Pool(pool).Revision.File(path)
	if !found {
		t.Fatalf("%s has no %s", pool, path)
	}
	return string(file.Content)
}
