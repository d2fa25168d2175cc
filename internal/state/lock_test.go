package state

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestLockNamesItsHolderUntilReleased(t *testing.T) {
	t.Setenv("USER", "ada")
	store := Store{directory(filepath.Join(t.TempDir(), "prod"))}
	release, err := store.Lock("apply")
	must(t, err)
	want := regexp.MustCompile(fmt.Sprintf(`^the cluster is locked by ada@\S* \(slipway apply, process %d, since \S+Z\); wait for it to end, or run slipway unlock if it hangs$`, os.Getpid()))
	if _, err := store.Lock("delete"); err == nil || !want.MatchString(err.Error()) {
		t.Errorf("got %v, want %s", err, want)
	}
	release()
	if _, err := os.Stat(store.String()); !os.IsNotExist(err) {
		t.Errorf("a lock with no state left its folder: %v", err)
	}
}

func TestDeadHolderLeavesNoLock(t *testing.T) {
	store := Store{directory(t.TempDir())}
	must(t, os.WriteFile(store.child(lockFile).String(), []byte(strings.Repeat("dead ", 100)), 0o600))
	release, err := store.Lock("apply")
	must(t, err)
	defer release()
	if holder := directory(store.String()).holder(); strings.Contains(holder, "dead ") {
		t.Errorf("the holder is %s", holder)
	}
}

func TestUnlockHandsTheLockToTheNext(t *testing.T) {
	store := Store{directory(t.TempDir())}
	if holder, err := store.Unlock(); holder != "" || err != nil {
		t.Errorf("with no lock, got %q, %v", holder, err)
	}
	releaseHung, err := store.Lock("apply")
	must(t, err)
	if holder, err := store.Unlock(); !strings.Contains(holder, "slipway apply") || err != nil {
		t.Errorf("got %q, %v", holder, err)
	}
	release, err := store.Lock("restore")
	must(t, err)
	defer release()
	releaseHung()
	if _, err := store.Lock("delete"); err == nil || !strings.Contains(err.Error(), "slipway restore") {
		t.Errorf("the hung holder's release took the next one's lock: %v", err)
	}
}
