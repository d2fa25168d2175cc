package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"slipway/internal/artifact"
	"slipway/internal/provider"
	"slipway/internal/revision"
	"slipway/internal/versions"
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
		needs[revision.BinaryPath(r.Kubernetes, name)] = artifact.Key{Kind: artifact.Binary, Arch: arch, Name: name}
	}
	own := slices.Collect(maps.Values(s.version.Images()))
	for _, image := range r.Images {
		if s.preload && slices.Contains(own, image) {
			needs[revision.ImagePath(image)] = artifact.Key{Kind: artifact.Image, Arch: arch, Name: image}
		}
	}
	if s.preload && s.bundle != nil && s.bundle.Kubernetes == s.version {
		for _, image := range s.bundle.Images(arch) {
			if !slices.Contains(own, image) {
				needs[revision.ExtraImagePath(image)] = artifact.Key{Kind: artifact.Image, Arch: arch, Name: image}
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

// send gives a node what it lacks for a Revision. receiver is an agent that it has.
func (r *run) send(ctx context.Context, n *node, receiver string, wanted *revision.Revision, more artifact.Set) error {
	set, err := r.supply.gather(ctx, r.supply.needs(wanted, n.Arch, n.seen.Store))
	if err != nil {
		return err
	}
	maps.Copy(set, more)
	maps.DeleteFunc(set, func(path string, _ artifact.File) bool { return slices.Contains(n.seen.Store, path) })
	if len(set) == 0 {
		return nil
	}
	r.reporter.Progress(n.Name, "receiving programs and images")
	paths := slices.Collect(maps.Keys(set))
	if r.cloud != nil {
		if set, err = r.sendByDepot(ctx, n, receiver, set); err != nil {
			return err
		}
	}
	if len(set) > 0 {
		archive := set.Tar(ctx)
		defer archive.Close()
		if err := r.call(ctx, n.Machine, receiver, archive, nil, "receive"); err != nil {
			return err
		}
	}
	n.seen.Store = append(n.seen.Store, paths...)
	return nil
}

// sendByDepot returns what it leaves unsent: a snapshot, as every node can read the depot's store.
func (r *run) sendByDepot(ctx context.Context, n *node, receiver string, set artifact.Set) (artifact.Set, error) {
	secret := artifact.Set{}
	if snapshot, has := set[revision.SnapshotPath]; has {
		secret[revision.SnapshotPath] = snapshot
		delete(set, revision.SnapshotPath)
	}
	files, err := r.stock(ctx, set)
	if err != nil {
		return nil, err
	}
	return secret, r.askAgent(ctx, n.Machine, receiver, files, nil, "fetch")
}

// sendAgent needs nothing on the machine but a shell and coreutils.
func (r *run) sendAgent(ctx context.Context, n *node, agent artifact.File) error {
	r.reporter.Progress(n.Name, "receiving the agent")
	content, err := agent.Open(ctx)
	if err != nil {
		return err
	}
	defer content.Close()
	target := revision.AgentBinaryPath(agent.SHA256)
	const script = `set -e; mkdir -p "$1"; cat >"$2.part"; echo "$3  $2.part" | sha256sum --check --status; chmod 755 "$2.part"; sync "$2.part"; mv "$2.part" "$2"`
	err = r.provider.Run(ctx, n.Machine, provider.Command{Args: []string{"sh", "-c", script, "sh", path.Dir(target), target, agent.SHA256}, Stdin: content})
	if _, ran := errors.AsType[provider.ExitError](err); ran {
		return fmt.Errorf("the agent did not arrive whole at %s (%w); check that the disk has room", target, err)
	}
	return err
}
