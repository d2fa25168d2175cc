package state

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"slipway/internal/aws/bucket"
)

// A lease outlasts a few failed renewals, and two clocks that disagree a little.
const (
	leaseLength = 2 * time.Minute
	renewEvery  = 20 * time.Second
	// A renewal that hangs must leave time for another.
	leaseCallTimeout = 40 * time.Second
)

type claim struct {
	Holder  string    `json:"holder"`
	Expires time.Time `json:"expires"`
}

// lease is a lock in S3, which runs out if its holder dies.
type lease struct {
	ctx     context.Context
	objects *bucket.Folder
	holder  string

	mu sync.Mutex
	// tag is that of our claim; empty until it is made.
	tag string
	// triedAt is when hold was last called, and expires when our claim runs out.
	triedAt, expires time.Time
}

// hold takes or renews the lease.
func (l *lease) hold(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, leaseCallTimeout)
	defer cancel()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.triedAt = time.Now().Round(0) // Without the monotonic clock.
	expires := l.triedAt.Add(leaseLength)
	ours, _ := json.Marshal(claim{l.holder, expires}) // Plain data.
	for over := l.tag; ; {
		tag, err := l.objects.Swap(ctx, lockFile, over, ours)
		switch {
		case err == nil:
			l.tag, l.expires = tag, expires
			return nil
		case !errors.Is(err, bucket.ErrChanged) && (over == "" || !errors.Is(err, fs.ErrNotExist)):
			return err
		case l.tag != "":
			return errLockLost
		}
		var theirs claim
		if theirs, over, err = readClaim(ctx, l.objects); err != nil {
			return err
		} else if time.Now().Before(theirs.Expires) {
			return lockedBy(theirs.Holder)
		}
	}
}

// keep renews the lease when that is due. It goes by the wall clock, which runs on while a laptop sleeps.
func (l *lease) keep() error {
	l.mu.Lock()
	isDue := l.tag != "" && time.Since(l.triedAt) >= renewEvery
	l.mu.Unlock()
	if !isDue {
		return nil
	}
	err := l.hold(l.ctx)
	if err == nil || errors.Is(err, errLockLost) {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Now().Before(l.expires) {
		return nil
	}
	return fmt.Errorf("the cluster's lock ran out, as it could not be renewed; run the command again: %w", err)
}

// release may fail, as the lease then runs out.
func (l *lease) release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.tag == "" {
		return
	}
	ctx, cancel := context.WithTimeout(l.ctx, leaseCallTimeout)
	defer cancel()
	if _, tag, _ := readClaim(ctx, l.objects); tag == l.tag {
		_ = l.objects.Delete(ctx, lockFile, tag)
	}
}

// readClaim returns one that has run out if there is none, or none that can be read.
func readClaim(ctx context.Context, objects *bucket.Folder) (found claim, tag string, err error) {
	data, tag, err := objects.Read(ctx, lockFile)
	if errors.Is(err, fs.ErrNotExist) {
		return found, "", nil
	}
	_ = json.Unmarshal(data, &found)
	return found, tag, err
}

// lock waits with its claim for the first write if there is no bucket, so that
// a plan that is not confirmed makes none.
func (f *s3Folder) lock(operation string) (heldLock, error) {
	held := &lease{ctx: f.ctx, objects: f.objects, holder: describeHolder(operation)}
	if f.isMade {
		if err := held.hold(f.ctx); err != nil {
			return nil, err
		}
	}
	f.lease = held
	return held, nil
}

func (f *s3Folder) Holder() string {
	ctx, cancel := context.WithTimeout(f.ctx, leaseCallTimeout)
	defer cancel()
	if theirs, _, _ := readClaim(ctx, f.objects); time.Now().Before(theirs.Expires) {
		return theirs.Holder
	}
	return ""
}

func (f *s3Folder) Unlock() (string, error) {
	ctx, cancel := context.WithTimeout(f.ctx, leaseCallTimeout)
	defer cancel()
	theirs, tag, err := readClaim(ctx, f.objects)
	if tag == "" {
		return "", err
	}
	return theirs.Holder, f.objects.Delete(ctx, lockFile, tag)
}
