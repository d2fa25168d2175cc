package render_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"slipway/internal/cli/render"
	"slipway/internal/config/compile/compiletest"
	"slipway/internal/config/problem/problemtest"
)

func TestNoSecretIsRendered(t *testing.T) {
	problemtest.ExpectError(t, render.Write("out", compiletest.Compile(t, compiletest.SecretsEverywhere("1")), nil), "")
	err := filepath.WalkDir("out", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		if compiletest.Leaks(string(content)) {
			t.Errorf("%s holds the secret:\n%s", path, content)
		}
		return err
	})
	problemtest.ExpectError(t, err, "")
	standIn, _ := os.ReadFile("out/control-plane/root/etc/token")
	problemtest.Equal(t, string(standIn), "[secret]\n")
}
