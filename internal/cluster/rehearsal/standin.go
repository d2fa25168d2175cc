// Package rehearsal turns any spec into a small local cluster with no route out,
// says how that differs from the real one, and tries it.
package rehearsal

import (
	"context"
	"slices"

	"slipway/internal/cluster"
	"slipway/internal/config"
	"slipway/internal/config/problem"
	"slipway/internal/config/resolve"
	"slipway/internal/config/spec"
)

// Spec is a user's input, with what loading it found wrong.
type Spec struct {
	*spec.Input
	Problems *problem.List
}

// standIn is a Spec, rewritten in place. Every part of it keeps its place in
// the user's files.
type standIn struct {
	Spec
	notes *Notes
	// real is what the spec asked for, to be read before the rewrite.
	real *config.Target
	// missing describes each source whose value is not at hand.
	missing map[*spec.Source]string
	images  *shelf
	// skipped holds the keys of the add-ons' objects that are not applied.
	skipped map[string]bool
}

// newStandIn checks the spec as it was written, but for the values that are not at hand.
func newStandIn(ctx context.Context, given Spec) (_ *standIn, err error) {
	s := &standIn{Spec: given, notes: &Notes{}, missing: map[*spec.Source]string{}, skipped: map[string]bool{}}
	s.findMissing()
	s.chooseArtifacts()
	// Warnings about the real cluster would mislead; the stand-in gives its own.
	if given.Problems.Err() != nil {
		_, err = config.Offline(ctx, s.Input, given.Problems)
		return nil, err
	}
	if platform := &s.Cluster.Spec.Platform; platform.Karpenter != nil { // Its chart need not be fetched.
		s.notes.skipf(platform.At.Field("karpenter"), "Karpenter needs AWS")
		platform.Karpenter = nil
	}
	s.real, err = config.WithArtifacts(ctx, s.Input, &problem.List{})
	return s, err
}

// rewrite makes the spec that of the stand-in.
func (s *standIn) rewrite(ctx context.Context, name string, images *shelf) {
	s.images = images
	s.fitVersion()
	s.dropRegistry()
	for _, block := range s.Blocks() {
		s.dropSystemSettings(block)
	}
	s.flatten()
	s.fitComponents()
	s.fitSignIn(ctx)
	for _, node := range s.nodes() {
		s.fitFiles(node)
		s.fitUnits(node)
		s.fitMounts(node)
		s.fitHooks(ctx, node)
	}
	s.fitAddons(ctx)
	s.fitMachines()
	s.Cluster.Metadata.Name = name
}

// flatten gives each pool all that its nodes get, so that leaving an entry out
// does not uncover the one that it overrode.
func (s *standIn) flatten() {
	c := &s.Cluster.Spec
	c.ControlPlane.Node = s.NodeOf(spec.Pool{Node: c.ControlPlane.Node})
	if c.Provider.EKS != nil {
		c.ControlPlane.Node = spec.Node{} // spec.node is for the user's own machines.
	}
	for i, pool := range c.Pools {
		c.Pools[i].Node = s.NodeOf(pool)
	}
	c.Node = spec.Node{}
}

// nodes returns the block of each pool, once they are flat.
func (s *standIn) nodes() []*spec.Node { return s.Blocks()[1:] }

// target compiles the stand-in for its cluster.
func (s *standIn) target(ctx context.Context, c *cluster.Cluster) (*config.Target, error) {
	target, err := c.Target(ctx, s.Input, s.Problems)
	if err == nil {
		isSkipped := func(m resolve.Manifest) bool { return s.skipped[keyOf(m)] }
		target.Addons = slices.DeleteFunc(target.Addons, isSkipped)
		for i, chart := range target.Charts {
			target.Charts[i].Hooks = slices.DeleteFunc(chart.Hooks, isSkipped)
		}
	}
	return target, err
}

// without returns a list of its own, as pools share theirs.
func without[T any](entries []T, leaves func(*T) bool) []T {
	var kept []T
	for _, entry := range entries {
		if !leaves(&entry) {
			kept = append(kept, entry)
		}
	}
	return kept
}
