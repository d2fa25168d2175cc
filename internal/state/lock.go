package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"slipway/internal/sys/retry"
)

// heldLock is a cluster's lock, as its holder has it.
type heldLock interface {
	// keep is called every keepInterval. It returns an error once the lock is no longer sure to be ours.
	keep() error
	release()
}

const keepInterval = 250 * time.Millisecond

var errLockLost = errors.New("the cluster's lock was taken away; run the command again once its new holder is done")

// Locked runs work under the cluster's lock. If the lock is lost, work's context ends and the error says why.
func (s Store) Locked(ctx context.Context, operation string, work func(context.Context) error) error {
	held, err := s.lock(operation)
	if err != nil {
		return err
	}
	defer held.release()
	working, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	// The lock is kept through an interrupt, while work records what it has done.
	keeping, stopKeeping := context.WithCancel(context.WithoutCancel(ctx))
	var keeper sync.WaitGroup
	var lost error
	keeper.Go(func() {
		for lost == nil && retry.Sleep(keeping, keepInterval) {
			lost = held.keep()
		}
		stop(lost)
	})
	err = work(working)
	stopKeeping()
	keeper.Wait()
	if err != nil && lost != nil {
		return lost // The work's own error only follows from this.
	}
	return err
}

func describeHolder(operation string) string {
	host, _ := os.Hostname()
	return fmt.Sprintf("%s@%s (slipway %s, process %d, since %s)", cmp.Or(os.Getenv("USER"), fmt.Sprint("uid ", os.Getuid())),
		host, operation, os.Getpid(), time.Now().UTC().Format(time.RFC3339))
}

func lockedBy(holder string) error {
	return fmt.Errorf("the cluster is locked by %s; wait for it to end, or run slipway unlock if it hangs", holder)
}
