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

func TestASecondRenderRemovesOnlyWhatTheFirstWrote(t *testing.T) {
	out := t.TempDir()
	problemtest.ExpectError(t, render.Write(out, compiletest.Compile(t, "pools: [{name: gone}]"), nil), "")
	notes := filepath.Join(out, "gone", "notes")
	problemtest.ExpectError(t, os.WriteFile(notes, nil, 0o644), "")
	problemtest.ExpectError(t, render.Write(out, compiletest.Compile(t, ""), nil), "")
	if left, _ := filepath.Glob(filepath.Join(out, "gone", "*")); len(left) != 1 || left[0] != notes {
		t.Errorf("left: %v", left)
	}
}

func TestRenderOverwritesNothingOfOthers(t *testing.T) {
	desired := compiletest.Compile(t, "\n-- out/control-plane/user-data --\nmine")
	problemtest.ExpectError(t, render.Write("out", desired, nil), "out/control-plane/user-data is in the way, and render did not write it; name another directory")
	kept, _ := os.ReadFile("out/control-plane/user-data")
	problemtest.Equal(t, string(kept), "mine\n")
}

func TestARefusedRenderLeavesTheLastOne(t *testing.T) {
	problemtest.ExpectError(t, render.Write("out", compiletest.Compile(t, "node: {files: [{path: /a/b, content: x}]}"), nil), "")
	out, _ := filepath.Abs("out")
	notes := filepath.Join(out, "control-plane/root/a/notes")
	problemtest.ExpectError(t, os.WriteFile(notes, nil, 0o644), "")
	next := compiletest.Compile(t, "node: {files: [{path: /a, content: x}]}")
	problemtest.ExpectError(t, render.Write(out, next, nil), out+"/control-plane/root/a is in the way, and render did not write it; name another directory")
	kept, _ := os.ReadFile(filepath.Join(out, "control-plane/root/a/b"))
	problemtest.Equal(t, string(kept), "x")
	problemtest.ExpectError(t, os.Remove(notes), "")
	problemtest.ExpectError(t, render.Write(out, next, nil), "")
}

func TestFilesHaveTheirModeAndMasksAreLinks(t *testing.T) {
	desired := compiletest.Compile(t, "node: {files: [{path: /a, content: x, mode: 0750}], units: [{name: a.service, mask: true}]}")
	problemtest.ExpectError(t, render.Write("out", desired, nil), "")
	if info, err := os.Stat("out/control-plane/root/a"); err != nil || info.Mode() != fs.FileMode(0o750) {
		t.Errorf("got %v, %v", info, err)
	}
	target, _ := os.Readlink("out/control-plane/root/etc/systemd/system/a.service")
	problemtest.Equal(t, target, os.DevNull)
}
