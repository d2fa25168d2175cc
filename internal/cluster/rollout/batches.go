package rollout

import (
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"
)

// Turn is the part that an item plays in a rollout.
type Turn struct {
	// Canary is set until some item has proved the change. So long, each goes alone.
	Canary bool
	// MayDecline lets an item that could prove nothing wait for one that can.
	MayDecline bool
}

// Outcome is what came of an item's turn.
type Outcome int

// An Unproven item has the change, but is no canary. One that Declined does not have it yet.
const (
	Unproven Outcome = iota
	Proven
	Declined
)

// mostDeclines ends the search for a canary in a pool whose nodes all have the same fault.
const mostDeclines = 3

// Stages is how a change moves through a pool.
type Stages[T any] struct {
	// Size is how many items are worked on at once, after a canary has passed.
	Size int
	Work func(T, Turn) (Outcome, error)
	// After, if set, follows each batch that went well.
	After func() error
}

// Run starts no batch after a failure.
func (s Stages[T]) Run(items []T) error {
	declines := min(len(items), mostDeclines)
	for outcome := Unproven; len(items) > 0 && outcome != Proven; {
		var err error
		outcome, err = s.Work(items[0], Turn{Canary: true, MayDecline: declines > 0 && len(items) > 1})
		if err := s.afterBatch(err); err != nil {
			return err
		}
		if outcome == Declined {
			items = append(slices.Clone(items), items[0])
			declines--
		}
		items = items[1:]
	}
	for batch := range slices.Chunk(items, max(s.Size, 1)) {
		if err := s.afterBatch(each(batch, len(batch), func(item T) error {
			_, err := s.Work(item, Turn{})
			return err
		})); err != nil {
			return err
		}
	}
	return nil
}

func (s Stages[T]) afterBatch(err error) error {
	if err != nil || s.After == nil {
		return err
	}
	return s.After()
}

// InBatches works on the first item alone, as a canary, and then on so many at a time.
func InBatches[T any](items []T, size int, work func(T) error) error {
	return Stages[T]{Size: size, Work: func(item T, _ Turn) (Outcome, error) { return Proven, work(item) }}.Run(items)
}

// FanOut is how many nodes are asked at once, where no batch size says otherwise.
const FanOut = 32

// Each works on FanOut items at a time, each to its end.
func Each[T any](items []T, work func(T) error) error { return each(items, FanOut, work) }

func each[T any](items []T, atOnce int, work func(T) error) error {
	return errors.Join(mapAtOnce(items, atOnce, work)...)
}

// Map is Each for work that has a result. The results are in the order of the items.
func Map[T, R any](items []T, work func(T) R) []R { return mapAtOnce(items, FanOut, work) }

func mapAtOnce[T, R any](items []T, atOnce int, work func(T) R) []R {
	results := make([]R, len(items))
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i, item := range items {
		group.Go(func() error {
			results[i] = work(item)
			return nil
		})
	}
	_ = group.Wait() // None returns an error.
	return results
}
