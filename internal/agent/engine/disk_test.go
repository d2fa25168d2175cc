package engine

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"slipway/internal/node/protocol"
)

func TestRootReadsBackWhatItWrote(t *testing.T) {
	root := Root(t.TempDir())
	// Each replaces the one before.
	for _, entry := range []Entry{root.Own([]byte("a"), 0o400), {Exists: true, Link: "/nowhere"}, root.Own(nil, 0o4755), {}, {}} {
		if err := root.Write("/etc/deep/file", entry); err != nil {
			t.Fatal(err)
		}
		if got, err := root.Read("/etc/deep/file"); err != nil || !got.equal(entry) {
			t.Errorf("got %+v, %v; want %+v", got, err, entry)
		}
	}
}

func TestRootKnowsWhichDirectoriesItMakes(t *testing.T) {
	root := Root(t.TempDir())
	if err := root.Write("/etc/file", root.Own(nil, 0o644)); err != nil {
		t.Fatal(err)
	}
	if got := root.MissingDirs("/etc/a/b/file"); !slices.Equal(got, []string{"/etc/a", "/etc/a/b"}) {
		t.Errorf("the missing directories are %q", got)
	}
	if full, gone := root.RemoveDir("/etc"), root.RemoveDir("/etc/a"); full == nil || gone != nil {
		t.Errorf("removing a full directory gives %v, and a missing one %v", full, gone)
	}
}

func TestRootLooksOwnersUp(t *testing.T) {
	for owner, want := range map[string][2]int{"root": {0, 0}, "4242:4343": {4242, 4343}, "4242": {4242, 0}, "root:4343": {0, 4343}} {
		if uid, gid, err := Root("/").LookUp(owner); err != nil || [2]int{uid, gid} != want {
			t.Errorf("%s: got %d:%d, %v; want %v", owner, uid, gid, err, want)
		}
	}
	const want = `the node has no user or group "no-such-user"; use numbers, or create it in userData`
	if _, _, err := Root("/").LookUp("no-such-user"); err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestWhatIsInTheWayIsNamedBeforeAnyChange(t *testing.T) {
	for path, want := range map[string]string{
		"/dir":        "/dir is a directory, where a file should be; remove it, or choose another path",
		"/file/child": "a file is in the way of the directory /file; remove it, or choose another path",
		"/pipe":       "/pipe is a socket, a pipe or a device, where a file should be; choose another path",
	} {
		dir, n := t.TempDir(), newNode()
		for _, err := range []error{os.Mkdir(filepath.Join(dir, "dir"), 0o755), os.WriteFile(filepath.Join(dir, "file"), nil, 0o644), syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o644)} {
			if err != nil {
				t.Fatal(err)
			}
		}
		e := n.engine()
		e.Disk = Root(dir)
		if err := e.Apply(t.Context(), protocol.Order{Sequence: 1, Limit: protocol.NoLimit()}, build(file("/a", "1"), file(path, "1"))); err != nil {
			t.Fatal(err)
		}
		ledger, err := e.Ledger()
		if written, _ := e.Disk.Read("/a"); err != nil || ledger.Report.Message != want || written.Exists || n.log != nil {
			t.Errorf("got %q, %v after %q; want %s", ledger.Report.Message, err, n.log, want)
		}
	}
}
