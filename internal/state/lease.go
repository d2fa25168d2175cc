package state

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"sync"
	"time"

	"slipway/internal/bucket"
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
	objects *bucket.Folder
	holder  string

	mu sync.Mutex
	// tag is that of our claim; empty until it is made.
	tag string
}

var errLockLost = errors.New("the cluster's lock was taken away; run the command again once its new holder is done")

// hold takes or renews the lease.
func (l *lease) hold(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, leaseCallTimeout)
	defer cancel()
	l.mu.Lock()
	defer l.mu.Unlock()
	ours, _ := json.Marshal(claim{l.holder, time.Now().Add(leaseLength)}) // Plain data.
	for over := l.tag; ; {
		tag, err := l.objects.Swap(ctx, lockFile, over, ours)
		switch {
		case err == nil:
			l.tag = tag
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

// release may fail, as the lease then runs out.
func (l *lease) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, leaseCallTimeout)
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

func (l *lease) isHeld() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.tag != ""
}

// Lock waits with its claim for the first write if there is no bucket, so that
// a plan that is not confirmed makes none.
func (f *s3Folder) Lock(operation string) (release func(), err error) {
	held := &lease{objects: f.objects, holder: describeHolder(operation)}
	if f.isMade {
		if err := held.hold(f.ctx); err != nil {
			return nil, err
		}
	}
	f.lease = held
	done := make(chan struct{})
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(renewEvery):
				if held.isHeld() {
					_ = held.hold(f.ctx) // The next write finds out.
				}
			}
		}
	})
	return func() {
		close(done)
		if renewing.Wait(); held.isHeld() {
			held.release(f.ctx)
		}
	}, nil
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
