package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func wantOnly(t *testing.T, path, content string) {
	t.Helper()
	got, err := os.ReadFile(path)
	entries, _ := os.ReadDir(filepath.Dir(path))
	if err != nil || string(got) != content || len(entries) != 1 {
		t.Errorf("got %q, %v among %v; want %q alone", got, err, entries, content)
	}
}

func TestWriteReplacesContentAndMode(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	must(t, Write(path, []byte("old and long"), 0o400))
	must(t, Write(path, []byte("new"), 0o666))
	wantOnly(t, path, "new")
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o666 {
		t.Errorf("got %v, %v; want the mode whatever the umask", info, err)
	}
}

func TestFailedWriteLeavesTheOldFileAlone(t *testing.T) {
	path, cause := filepath.Join(t.TempDir(), "file"), errors.New("cut off")
	must(t, Write(path, []byte("old"), 0o600))
	half := func(file *os.File) error {
		_, _ = file.WriteString("half")
		return cause
	}
	if err := Fill(path, 0o600, half); !errors.Is(err, cause) {
		t.Errorf("got %v, want %v", err, cause)
	}
	wantOnly(t, path, "old")
}

func TestLinkIsReplacedAndNotFollowed(t *testing.T) {
	link, target := filepath.Join(t.TempDir(), "link"), filepath.Join(t.TempDir(), "target")
	must(t, Write(target, []byte("theirs"), 0o600))
	must(t, Symlink(link, "/nowhere"))
	must(t, Symlink(link, target))
	wantOnly(t, link, "theirs")
	must(t, Write(link, []byte("ours"), 0o600))
	wantOnly(t, target, "theirs")
}

func TestSweepTakesWhatACrashLeftButNoWriteUnderWay(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "file")
	must(t, os.WriteFile(filepath.Join(dir, temporaryPrefix+"123"), nil, 0o600))
	must(t, Fill(path, 0o600, func(file *os.File) error {
		Sweep(dir)
		_, err := file.WriteString("whole")
		return err
	}))
	Sweep(dir)
	wantOnly(t, path, "whole")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
