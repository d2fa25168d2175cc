package state

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestLockNamesItsHolderUntilReleased(t *testing.T) {
	t.Setenv("USER", "ada")
	store := Store{newDirectory(filepath.Join(t.TempDir(), "prod"))}
	held, err := store.lock("apply")
	must(t, err)
	want := regexp.MustCompile(fmt.Sprintf(`^the cluster is locked by ada@\S* \(slipway apply, process %d, since \S+Z\); wait for it to end, or run slipway unlock if it hangs$`, os.Getpid()))
	if _, err := store.lock("delete"); err == nil || !want.MatchString(err.Error()) {
		t.Errorf("got %v, want %s", err, want)
	}
	held.release()
	if _, err := os.Stat(store.String()); !os.IsNotExist(err) {
		t.Errorf("a lock with no state left its folder: %v", err)
	}
}

func TestDeadHolderLeavesNoLock(t *testing.T) {
	store := Store{newDirectory(t.TempDir())}
	must(t, os.WriteFile(store.child(lockFile).String(), []byte(strings.Repeat("dead ", 100)), 0o600))
	held, err := store.lock("apply")
	must(t, err)
	defer held.release()
	if holder := newDirectory(store.String()).holder(); strings.Contains(holder, "dead ") {
		t.Errorf("the holder is %s", holder)
	}
}

func TestUnlockHandsTheLockToTheNext(t *testing.T) {
	store := Store{newDirectory(t.TempDir())}
	if holder, err := store.Unlock(); holder != "" || err != nil {
		t.Errorf("with no lock, got %q, %v", holder, err)
	}
	hung, err := store.lock("apply")
	must(t, err)
	if holder, err := store.Unlock(); !strings.Contains(holder, "slipway apply") || err != nil {
		t.Errorf("got %q, %v", holder, err)
	}
	held, err := store.lock("restore")
	must(t, err)
	defer held.release()
	hung.release()
	if _, err := store.lock("delete"); err == nil || !strings.Contains(err.Error(), "slipway restore") {
		t.Errorf("the hung holder's release took the next one's lock: %v", err)
	}
}

func TestALostLockStopsTheWorkAndItsWrites(t *testing.T) {
	store, record := saved(t)
	other := Store{newDirectory(store.String())}
	err := store.Locked(t.Context(), "apply", func(ctx context.Context) error {
		_, err := other.Unlock()
		must(t, err)
		<-ctx.Done()
		if err := store.Save(NewRecord("late")); !errors.Is(err, errLockLost) {
			t.Errorf("a write without the lock: %v", err)
		}
		if err := store.Remove(); !errors.Is(err, errLockLost) {
			t.Errorf("a removal without the lock: %v", err)
		}
		return ctx.Err()
	})
	if !errors.Is(err, errLockLost) {
		t.Errorf("got %v", err)
	}
	wantRecord(t, other, record)
}

func TestAnInterruptedHolderKeepsTheLockUntilItsWorkEnds(t *testing.T) {
	dir := t.TempDir()
	store, other := Store{newDirectory(dir)}, Store{newDirectory(dir)}
	nothing := func(context.Context) error { return nil }
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	err := store.Locked(ctx, "apply", func(ctx context.Context) error {
		interrupt()
		if other.Locked(t.Context(), "delete", nothing) == nil {
			t.Error("another got the lock")
		}
		must(t, store.Save(NewRecord("prod")))
		return ctx.Err()
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	must(t, other.Locked(t.Context(), "delete", nothing))
}
