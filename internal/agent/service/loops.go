package service

import (
	"context"
	"errors"
	"log"
	"time"

	"slipway/internal/node/revision"
	"slipway/internal/sys/retry"
)

// errNotYet has reconcile try again soon, and log nothing.
var errNotYet = errors.New("not yet")

// reconcile does work at each signal, again soon after a failure, and now and
// then anyway, since others may undo it.
func reconcile(ctx context.Context, changed <-chan struct{}, what string, work func() error) {
	for logged := ""; ctx.Err() == nil; {
		pause := 30 * time.Second
		if err := work(); err != nil {
			pause = 250 * time.Millisecond
			if !errors.Is(err, errNotYet) && err.Error() != logged {
				logged = err.Error()
				log.Printf("%s: %v", what, err)
			}
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-time.After(pause):
		}
	}
}

// every repeats work on the Revision in force, while no change is under way.
func (s *service) every(ctx context.Context, interval time.Duration, what string, work func(context.Context, *revision.Revision) error) {
	for ok := true; ok; ok = retry.Sleep(ctx, interval) {
		if r := s.revision.Load(); r.ID != "" && !s.changing.Load() {
			if err := work(ctx, r); err != nil {
				log.Printf("%s: %v", what, err)
			}
		}
	}
}

func logWatch(what string) func(error) {
	return func(err error) { log.Printf("watching %s: %v", what, err) }
}
