package state

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"slipway/internal/aws/bucket/buckettest"
	"slipway/internal/config/problem/problemtest"
)

func inS3(t *testing.T) Store {
	t.Helper()
	root, err := OpenRoot(t.Context(), "s3://acme/clusters/", "eu-west-1")
	must(t, err)
	store, err := root.Store("prod")
	must(t, err)
	return store
}

func TestTheBucketIsMadeByTheFirstWrite(t *testing.T) {
	s3, store := buckettest.Start(t), inS3(t)
	held, err := store.lock("apply")
	must(t, err)
	if _, err := store.Load(); !errors.Is(err, ErrNotFound) || s3.Made {
		t.Fatalf("before any write: %v; bucket made: %t", err, s3.Made)
	}
	must(t, store.Save(NewRecord("prod")))
	for want, got := range map[string]string{"eu-west-1": s3.Settings[""], "Enabled": s3.Settings["versioning"], "<BlockPublicPolicy>true": s3.Settings["publicAccessBlock"],
		"slipway apply": s3.Get("clusters/prod/lock"), `"name": "prod"`: s3.Get("clusters/prod/state.json")} {
		if !strings.Contains(got, want) {
			t.Errorf("%q lacks %q", got, want)
		}
	}
	held.release()
	if s3.Get("clusters/prod/lock") != "" {
		t.Error("the lock stays")
	}
}

func TestALockInS3HasOneHolder(t *testing.T) {
	s3 := buckettest.Start(t)
	s3.Made = true
	s3.Put("clusters/prod/lock", `{"holder":"one who died","expires":"2020-01-01T00:00:00Z"}`)
	first, second := inS3(t), inS3(t)
	heldFirst, err := first.lock("apply")
	must(t, err)
	if _, err := second.lock("delete"); err == nil || !strings.Contains(err.Error(), "(slipway apply, process") {
		t.Fatalf("a second lock: %v", err)
	}
	if holder, err := second.Unlock(); err != nil || !strings.Contains(holder, "slipway apply") {
		t.Fatalf("unlock: %q, %v", holder, err)
	}
	held, err := second.lock("delete")
	must(t, err)
	defer held.release()
	if err := first.Save(NewRecord("prod")); !errors.Is(err, errLockLost) {
		t.Errorf("a write by the earlier holder: %v", err)
	}
	heldFirst.release()
	if !strings.Contains(s3.Get("clusters/prod/lock"), "slipway delete") {
		t.Error("the earlier holder released the later one's lock")
	}
}

func TestARenewalFindsThatTheLockInS3IsLost(t *testing.T) {
	buckettest.Start(t).Made = true
	held, err := inS3(t).lock("apply")
	must(t, err)
	defer held.release()
	_, err = inS3(t).Unlock()
	must(t, err)
	held.(*lease).triedAt = time.Now().Add(-renewEvery)
	if err := held.keep(); !errors.Is(err, errLockLost) {
		t.Errorf("got %v", err)
	}
}

func TestFailedRenewalsAreBorneUntilTheLeaseRunsOut(t *testing.T) {
	s3 := buckettest.Start(t)
	s3.Made = true
	held, err := inS3(t).lock("apply")
	must(t, err)
	defer held.release()
	ours := held.(*lease)
	s3.Deny(func(*http.Request) bool { return true })
	ours.triedAt = time.Now().Add(-renewEvery)
	must(t, held.keep())

	ours.triedAt, ours.expires = time.Now().Add(-renewEvery), time.Now()
	if err := held.keep(); err == nil || !strings.Contains(err.Error(), "ran out, as it could not be renewed") {
		t.Errorf("got %v", err)
	}

	// As after a laptop's sleep, in which nobody else took it.
	s3.Deny(nil)
	ours.triedAt = time.Now().Add(-renewEvery)
	must(t, held.keep())
}

func TestStateInS3ThatChangedSinceItWasSeenIsNotWrittenOver(t *testing.T) {
	buckettest.Start(t).Made = true
	first, second := inS3(t), inS3(t)
	must(t, first.Save(NewRecord("prod")))
	must(t, second.Save(NewRecord("other")))
	problemtest.ExpectError(t, first.Save(NewRecord("prod")), "cannot write the state, which stays as it was: s3://acme/clusters/prod/state.json: somebody else has changed it")
}

func TestRemoveInS3KeepsALastBackupAndWhatSlipwayDidNotWrite(t *testing.T) {
	s3 := buckettest.Start(t)
	s3.Made = true
	const last = "prod/snapshots/20300103T000000Z-prod.slipway-backup"
	kept := []string{"prod-2/state.json", "prod/notes.txt", last, last + ".key", "prod/snapshots/mine.slipway-backup"}
	for _, name := range append([]string{"prod/state.json", "prod/state.json", "prod/keys.json", "prod/lock", "prod/pools/a/1", "prod/hosts/AROA:i-1",
		"prod/backups/20300101T000000Z-prod.slipway-backup", "prod/snapshots/20300102T000000Z-prod.slipway-backup"}, kept...) {
		s3.Put("clusters/"+name, "content")
	}
	must(t, inS3(t).Remove())
	if left := s3.Keys(); !slices.EqualFunc(left, kept, func(key, name string) bool { return key == "clusters/"+name }) {
		t.Errorf("got %q, want %q", left, kept)
	}
}
