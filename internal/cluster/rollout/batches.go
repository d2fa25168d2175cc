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

// InBatches works on one item at a time until one has proved the change, and then on so many. It starts no batch after a failure.
func InBatches[T any](items []T, size int, work func([]T, Turn) (Outcome, error)) (err error) {
	declines := min(len(items), mostDeclines)
	for outcome := Unproven; len(items) > 0 && outcome != Proven; items = items[1:] {
		if outcome, err = work(items[:1], Turn{Canary: true, MayDecline: declines > 0 && len(items) > 1}); err != nil {
			return err
		}
		if outcome == Declined {
			items = append(slices.Clone(items), items[0])
			declines--
		}
	}
	for batch := range slices.Chunk(items, max(size, 1)) {
		if _, err := work(batch, Turn{}); err != nil {
			return err
		}
	}
	return nil
}

// FanOut is how many nodes are asked at once, where no batch size says otherwise.
const FanOut = 32

// Each works on FanOut items at a time, each to its end.
func Each[T any](items []T, work func(T) error) error { return errors.Join(Map(items, work)...) }

// All is Each for a batch, which is worked on at once whatever its size.
func All[T any](items []T, work func(T) error) error {
	return errors.Join(mapAtOnce(items, -1, work)...)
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
