// Package supply gets the programs and images that a target's nodes need.
package supply

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"slipway/internal/artifact"
	"slipway/internal/config"
)

// Supply is safe for concurrent use.
type Supply struct {
	target *config.Target
	source artifact.Source

	mu     sync.Mutex
	agents map[string]artifact.File
}

// New returns the supply of a target: its bundle, or else upstream.
func New(target *config.Target, progress func(message string)) (s *Supply, err error) {
	s = &Supply{target: target, source: target.Bundle, agents: map[string]artifact.File{}}
	if target.Bundle == nil {
		s.source, err = artifact.NewUpstream(progress)
	}
	return s, err
}

// Agent returns this Slipway's build for an architecture.
func (s *Supply) Agent(ctx context.Context, arch string) (artifact.File, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if file, known := s.agents[arch]; known {
		return file, nil
	}
	file, err := artifact.FindAgent(ctx, arch, s.target.Bundle)
	if err == nil {
		s.agents[arch] = file
	}
	return file, err
}

// Gather returns the files for the given paths of a node's store.
func (s *Supply) Gather(ctx context.Context, needs map[string]artifact.Key) (artifact.Set, error) {
	paths := slices.Sorted(maps.Keys(needs))
	files, troubles := make([]artifact.File, len(paths)), make([]error, len(paths))
	var group errgroup.Group
	group.SetLimit(4)
	for i, path := range paths {
		group.Go(func() error {
			files[i], troubles[i] = s.source.Get(ctx, s.target.Kubernetes, needs[path])
			return nil
		})
	}
	_ = group.Wait()
	set, told := artifact.Set{}, map[string]bool{}
	var err error
	for i, path := range paths {
		set[path] = files[i]
		if troubles[i] != nil && !told[troubles[i].Error()] && (err == nil || s.target.Bundle != nil) { // A bundle may lack several.
			err, told[troubles[i].Error()] = errors.Join(err, troubles[i]), true
		}
	}
	return set, err
}
