package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"slipway/internal/backup"
	"slipway/internal/config/problem/problemtest"
	"slipway/internal/node/versions"
	"slipway/internal/pki"
	"slipway/internal/seal"
	"slipway/internal/sys/atomicfile/disktest"
)

func saved(t *testing.T) (Store, *Record) {
	t.Helper()
	store, record := Store{newDirectory(filepath.Join(t.TempDir(), "prod"))}, NewRecord("prod")
	record.Kubernetes, record.Spec = versions.Kubernetes{Minor: 34, Patch: 3}, []byte("{}")
	must(t, errors.Join(os.Mkdir(store.String(), 0o700), store.Save(record), store.SaveKeys(pki.Keys{"ca.key": []byte("key")}, seal.To{})))
	return store, record
}

func wantRecord(t *testing.T, store Store, want *Record) {
	t.Helper()
	got, err := store.Load()
	must(t, err)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the record (-want +got):\n%s", diff)
	}
}

func TestStateReadsBackAndOnlyItsOwnerCan(t *testing.T) {
	store, record := saved(t)
	wantRecord(t, store, record)
	if keys, err := store.Keys(); err != nil || string(keys["ca.key"]) != "key" {
		t.Errorf("got the keys %q, %v", keys, err)
	}
	for _, name := range []string{recordFile, keysFile} {
		if info, err := os.Stat(store.child(name).String()); err != nil || info.Mode() != 0o600 {
			t.Errorf("%s: got %v, %v; want the mode 0600", name, info, err)
		}
	}
}

func TestMissingStateSaysWhereItWasSought(t *testing.T) {
	dir := t.TempDir()
	_, err := Store{newDirectory(dir)}.Load()
	problemtest.ExpectError(t, err, "no such cluster: there is no state in "+dir+"; check the name, --state and SLIPWAY_HOME")
	if !errors.Is(err, ErrNotFound) {
		t.Error("it is no ErrNotFound")
	}
}

func TestUnreadableStateIsRefused(t *testing.T) {
	for content, want := range map[string]string{
		`{"format": 3, "name": 7, "files": 7}`: " has format 3, but this Slipway reads up to 2; use a newer Slipway",
		`{"name": "prod"}`:                     " has no format version; it is damaged, or Slipway did not write it",
		`{"format": 1, "na`:                    " is damaged: unexpected end of JSON input",
	} {
		store := Store{newDirectory(t.TempDir())}
		must(t, errors.Join(os.WriteFile(store.child(recordFile).String(), []byte(content), 0o600), os.WriteFile(store.child(keysFile).String(), []byte(content), 0o600)))
		_, err := store.Load()
		problemtest.ExpectError(t, err, store.child(recordFile).String()+want)
		_, err = store.Keys()
		problemtest.ExpectError(t, err, store.child(keysFile).String()+want)
	}
}

func TestOnlyAnOlderReleaseRefusesTheState(t *testing.T) {
	data := []byte(`{"format": 1, "slipway": "v1.10.0"}`)
	_, err := parseRecord("state.json", data, "v1.9.0")
	problemtest.ExpectError(t, err, "state.json was written by Slipway v1.10.0, but this is v1.9.0; use a newer Slipway")
	for _, release := range []string{"v1.10.0", "v2.0.0", "devel"} {
		if _, err := parseRecord("state.json", data, release); err != nil {
			t.Errorf("%s: %v", release, err)
		}
	}
}

func TestFullDiskLeavesTheOldStateWhole(t *testing.T) {
	store, record := saved(t)
	disktest.LimitFileSize(t, 1<<20)
	err := store.Save(NewRecord(strings.Repeat("x", 1<<20)))
	if !errors.Is(err, syscall.EFBIG) || !strings.HasPrefix(err.Error(), "cannot write the state, which stays as it was: ") {
		t.Errorf("got %v", err)
	}
	wantRecord(t, store, record)
}

func TestRemoveLeavesWhatSlipwayDidNotWrite(t *testing.T) {
	for _, foreign := range [][]string{nil, {"notes.txt", "snapshots/mine.slipway-backup", "snapshots/vm.qcow2"}} {
		store, _ := saved(t)
		_, err := store.KeepSnapshot(backup.Contents{Cluster: "prod"}.FileName(), func(path string) error { return os.WriteFile(path, nil, 0o600) })
		must(t, err)
		for _, name := range foreign {
			must(t, os.WriteFile(store.child(name).String(), nil, 0o600))
		}
		must(t, store.Remove())
		var left []string
		err = fs.WalkDir(os.DirFS(store.String()), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				left = append(left, name)
			}
			return err
		})
		if !slices.Equal(left, foreign) || errors.Is(err, fs.ErrNotExist) != (foreign == nil) {
			t.Errorf("got %q, %v; want %q, and the folder only for those", left, err, foreign)
		}
	}
}

func TestADeletedClustersLastBackupOutlastsAllLaterOnes(t *testing.T) {
	store, _ := saved(t)
	keys := pki.Keys{}
	must(t, keys.EnsureBackupKey())
	keep := func(hour int) string {
		name := backup.Contents{Cluster: "prod", Created: time.Date(2030, 1, 1, hour, 0, 0, 0, time.UTC)}.FileName()
		_, err := store.KeepSnapshot(name, func(path string) error { return os.WriteFile(path, nil, 0o600) })
		must(t, err)
		return name
	}
	last := keep(0)
	must(t, store.KeepKey(t.Context(), last, keys.BackupKeys(), seal.To{}))
	for hour := range 2 * mostSnapshots {
		keep(hour + 1)
	}
	if copies, err := store.Backups(); err != nil || len(copies) != mostSnapshots+1 {
		t.Errorf("there are %d: %v", len(copies), err)
	}
	must(t, store.Remove())
	copies, _ := store.Backups()
	if kept, err := store.KeptKeys(t.Context()); err != nil || len(copies) != 1 || copies[0].Name != last || fmt.Sprint(kept) != fmt.Sprint(keys.BackupIdentities()) {
		t.Errorf("got %v and %d keys: %v", copies, len(kept), err)
	}
}

func TestListFindsOnlyClusters(t *testing.T) {
	store, _ := saved(t)
	home := filepath.Dir(store.String())
	must(t, os.Mkdir(filepath.Join(home, "other"), 0o700))
	for dir, want := range map[string][]Store{home: {store}, filepath.Join(home, "missing"): nil} {
		if got, err := (Root{newDirectory(dir)}).List(); err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s: got %v, %v; want %v", dir, got, err, want)
		}
	}
}

func TestHomeFollowsTheEnvironment(t *testing.T) {
	for _, c := range []struct{ slipway, xdg, want string }{{"/a", "/b", "/a"}, {"", "/b", "/b/slipway"}, {"", "", "/c/.local/state/slipway"}} {
		t.Setenv("SLIPWAY_HOME", c.slipway)
		t.Setenv("XDG_STATE_HOME", c.xdg)
		t.Setenv("HOME", "/c")
		if got, err := Home(); err != nil || got != c.want {
			t.Errorf("got %s, %v; want %s", got, err, c.want)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
