// Package retry waits for conditions.
package retry

import (
	"context"
	"errors"
	"time"
)

type finalError struct{ error }

func (f finalError) Unwrap() error { return f.error }

// Final marks an error that another try would not mend.
func Final(err error) error {
	if err == nil {
		return nil
	}
	return finalError{err}
}

// IsFinal reports whether an error was marked by Final.
func IsFinal(err error) bool { return errors.As(err, &finalError{}) }

// For calls try until it succeeds or the time is up, and returns its last
// error, which says more than that the time was up.
func For(ctx context.Context, limit, interval time.Duration, try func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var last error
	for {
		err := try(limited)
		if final, ok := errors.AsType[finalError](err); ok {
			return final.error
		}
		if err == nil {
			return nil
		}
		if last == nil || limited.Err() == nil {
			last = err
		}
		if !Sleep(limited, interval) {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return last
		}
	}
}

// Sleep reports whether the time passed before ctx ended.
func Sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return ctx.Err() == nil
	}
}
