package aws

import (
	"context"
	"fmt"
	"time"

	"slipway/internal/sys/retry"
)

// poll asks often at first, since small changes are quick, until the answer is yes.
func poll(ctx context.Context, limit time.Duration, what string, done func() (bool, error)) error {
	deadline := time.Now().Add(limit)
	for pause := 50 * time.Millisecond; ; pause = min(pause*3/2, 5*time.Second) {
		if isDone, err := done(); isDone || err != nil {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("gave up waiting for %s after %s; run the command again", what, limit)
		}
		if !retry.Sleep(ctx, pause) {
			return context.Cause(ctx)
		}
	}
}
