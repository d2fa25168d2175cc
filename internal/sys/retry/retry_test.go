package retry

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestForReturnsTheErrorThatSaysMost(t *testing.T) {
	refused, interrupted := errors.New("refused"), errors.New("interrupted")
	for name, c := range map[string]struct {
		// second is the second try and all later ones; the first is refused.
		second func(context.Context, context.CancelCauseFunc) error
		want   error
		tries  int
	}{
		"success":            {func(context.Context, context.CancelCauseFunc) error { return Final(nil) }, nil, 2},
		"a final error":      {func(context.Context, context.CancelCauseFunc) error { return Final(refused) }, refused, 2},
		"the time is up":     {func(context.Context, context.CancelCauseFunc) error { return refused }, refused, 4},
		"a try is cut short": {func(ctx context.Context, _ context.CancelCauseFunc) error { <-ctx.Done(); return ctx.Err() }, refused, 2},
		"the caller gives up": {func(_ context.Context, cancel context.CancelCauseFunc) error {
			cancel(interrupted)
			return refused
		}, interrupted, 2},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancelCause(t.Context())
			defer cancel(nil)
			tries := 0
			err := For(ctx, 10*time.Second, 3*time.Second, func(ctx context.Context) error {
				tries++
				if tries == 1 {
					return refused
				}
				return c.second(ctx, cancel)
			})
			if !errors.Is(err, c.want) || IsFinal(err) || tries != c.tries {
				t.Errorf("%s: got %v after %d tries, want %v after %d", name, err, tries, c.want, c.tries)
			}
		})
	}
}
