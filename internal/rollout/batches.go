package rollout

import (
	"errors"
	"sync"
	"sync/atomic"
)

// Stages is how a change moves through a pool.
type Stages[T any] struct {
	// Size is how many items are worked on at once, after a canary has passed.
	Size int
	// Work reports whether the item can stand as the canary. Until one has, each is worked on alone.
	Work func(item T, asCanary bool) (proven bool, err error)
	// After, if set, follows each batch that went well.
	After func() error
}

// Run starts no batch after a failure.
func (s Stages[T]) Run(items []T) error {
	var proven atomic.Bool
	for len(items) > 0 {
		size, asCanary := s.Size, !proven.Load()
		if asCanary {
			size = 1
		}
		batch := items[:min(size, len(items))]
		err := Each(batch, func(item T) error {
			ok, err := s.Work(item, asCanary)
			proven.CompareAndSwap(false, ok)
			return err
		})
		if err == nil && s.After != nil {
			err = s.After()
		}
		if err != nil {
			return err
		}
		items = items[len(batch):]
	}
	return nil
}

// InBatches works on the first item alone, as a canary, and then on so many at a time.
func InBatches[T any](items []T, size int, work func(T) error) error {
	return Stages[T]{Size: size, Work: func(item T, _ bool) (bool, error) { return true, work(item) }}.Run(items)
}

// Each works on all items at once, each to its end.
func Each[T any](items []T, work func(T) error) error {
	troubles := make([]error, len(items))
	var working sync.WaitGroup
	for i, item := range items {
		working.Go(func() { troubles[i] = work(item) })
	}
	working.Wait()
	return errors.Join(troubles...)
}
