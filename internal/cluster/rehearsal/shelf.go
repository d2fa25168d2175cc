package rehearsal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/distribution/reference"

	"slipway/internal/artifact"
	"slipway/internal/node/versions"
)

// shelf gets the images of hooks and add-ons, which no node could pull.
type shelf struct {
	version versions.Kubernetes
	// With a bundle, nothing else is asked.
	bundle   *artifact.Bundle
	upstream artifact.Source
	// registry is the host of the spec's private one, which is never asked.
	registry string
	outcomes map[string]error
}

func (s *standIn) newShelf(progress func(string)) (_ *shelf, err error) {
	images := &shelf{version: s.real.Kubernetes, bundle: s.real.Bundle, registry: s.Cluster.Spec.Registry.Host(), outcomes: map[string]error{}}
	if images.bundle == nil {
		images.upstream, err = artifact.NewUpstream(progress)
	}
	return images, err
}

// get puts an image on the shelf, or says why nodes cannot have it.
func (s *shelf) get(ctx context.Context, image string) error {
	named, err := reference.ParseNormalizedNamed(image)
	if err != nil {
		return err
	}
	image = reference.TagNameOnly(named).String()
	if _, asked := s.outcomes[image]; !asked {
		s.outcomes[image] = s.fetch(ctx, image, reference.Domain(named))
	}
	return s.outcomes[image]
}

func (s *shelf) fetch(ctx context.Context, image, host string) error {
	switch {
	case s.bundle != nil && slices.Contains(s.bundle.Images(runtime.GOARCH), image):
		return nil
	case s.bundle != nil:
		return errors.New(image + " is not in the bundle")
	case host == s.registry || strings.Contains(host, ".dkr.ecr") || strings.Contains(host, ".dkr-ecr"):
		return errors.New(image + " is in a private registry")
	}
	if _, err := s.upstream.Get(ctx, s.version, artifact.Key{Kind: artifact.Image, Arch: runtime.GOARCH, Name: image}); err != nil {
		return fmt.Errorf("%s cannot be downloaded (%w)", image, cmp.Or(errors.Unwrap(err), err))
	}
	return nil
}

// hasOwn is for an image that applying gets by itself.
func (s *shelf) hasOwn(image string) bool {
	return s.bundle == nil || slices.Contains(s.bundle.Images(runtime.GOARCH), image)
}

// isAboutALackingOne picks out a plan's warning that nodes will pull an image, which these will not.
func (s *shelf) isAboutALackingOne(warning string) bool {
	image, _, _ := strings.Cut(warning, " ")
	return s.outcomes[image] != nil
}

// downloaded lists what nodes need besides a bundle's images, which they all get.
func (s *shelf) downloaded() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.outcomes)), func(image string) bool { return s.bundle != nil || s.outcomes[image] != nil })
}
