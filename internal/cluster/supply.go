package cluster

import (
	"context"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"slipway/internal/artifact"
	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
)

// supply knows which programs and images a node needs, and where to get them.
type supply struct {
	version versions.Kubernetes
	bundle  *artifact.Bundle
	source  artifact.Source
	// preload is false if nodes pull their images from a private registry.
	preload bool

	mu     sync.Mutex
	agents map[string]artifact.File
}

func (c *Cluster) newSupply(version versions.Kubernetes, bundle *artifact.Bundle, preload bool) (s *supply, err error) {
	s = &supply{version: version, bundle: bundle, source: bundle, preload: preload, agents: map[string]artifact.File{}}
	if bundle == nil {
		s.source, err = artifact.NewUpstream(func(message string) { c.reporter.Progress(c.Name(), message) })
	}
	return s, err
}

func (s *supply) agent(ctx context.Context, arch string) (artifact.File, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if file, known := s.agents[arch]; known {
		return file, nil
	}
	file, err := artifact.FindAgent(ctx, arch, s.bundle)
	if err == nil {
		s.agents[arch] = file
	}
	return file, err
}

// needs returns what a Revision needs in a node's store and the node lacks, by path.
func (s *supply) needs(r *revision.Revision, arch string, has []string) map[string]artifact.Key {
	needs := map[string]artifact.Key{}
	if r.Hosted {
		return needs
	}
	for _, name := range versions.Binaries() {
		needs[paths.BinaryPath(r.Kubernetes, name)] = artifact.Key{Kind: artifact.Binary, Arch: arch, Name: name}
	}
	own := slices.Collect(maps.Values(s.version.Images()))
	for _, image := range r.Images {
		if s.preload && slices.Contains(own, image) {
			needs[paths.ImagePath(image)] = artifact.Key{Kind: artifact.Image, Arch: arch, Name: image}
		}
	}
	if s.preload && s.bundle != nil && s.bundle.Kubernetes == s.version {
		for _, image := range s.bundle.Images(arch) {
			if !slices.Contains(own, image) {
				needs[paths.ExtraImagePath(image)] = artifact.Key{Kind: artifact.Image, Arch: arch, Name: image}
			}
		}
	}
	maps.DeleteFunc(needs, func(path string, _ artifact.Key) bool { return slices.Contains(has, path) })
	return needs
}

func (s *supply) gather(ctx context.Context, needs map[string]artifact.Key) (artifact.Set, error) {
	paths := slices.Sorted(maps.Keys(needs))
	files, troubles := make([]artifact.File, len(paths)), make([]error, len(paths))
	var group errgroup.Group
	group.SetLimit(4)
	for i, path := range paths {
		group.Go(func() error {
			files[i], troubles[i] = s.source.Get(ctx, s.version, needs[path])
			return nil
		})
	}
	_ = group.Wait()
	set := artifact.Set{}
	for i, path := range paths {
		if troubles[i] != nil {
			return nil, troubles[i]
		}
		set[path] = files[i]
	}
	return set, nil
}
