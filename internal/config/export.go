package config

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"slipway/internal/artifact"
	"slipway/internal/node/versions"
)

// Reporter is told what is being copied.
type Reporter interface {
	Progress(subject, message string)
	Done(subject, message string)
}

// MirrorImages copies every image and chart of the spec into its registry.
func (t *Target) MirrorImages(ctx context.Context, reporter Reporter) error {
	if t.Spec.Registry.URL == "" {
		return fmt.Errorf("%s: there is no registry to copy to; set spec.registry.url", t.Spec.Registry.At)
	}
	registry := t.Registry()
	if err := registry.CreateRepositories(ctx, t.Images.List()); err != nil {
		return err
	}
	if err := t.MirrorCharts(ctx, reporter); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for _, image := range t.Images.List() {
		if t.Images.Upstream(image) == image {
			continue // The spec names it in the registry already.
		}
		group.Go(func() error {
			reporter.Progress(image, "copying")
			copied, err := registry.Mirror(ctx, t.Images.Upstream(image), image, t.Bundle)
			if err != nil {
				reporter.Done(image, "")
				return err
			}
			outcome := "is there already"
			if copied {
				outcome = "copied"
			}
			reporter.Done(image, outcome)
			return nil
		})
	}
	return group.Wait()
}

// FillBundle puts all that the spec needs on the given architectures into a
// bundle. What the spec's own bundle lacks comes from upstream.
func (t *Target) FillBundle(ctx context.Context, bundle *artifact.Writer, architectures []string, reporter Reporter) error {
	upstream, err := artifact.NewUpstream(func(message string) { reporter.Progress("bundle", message) })
	if err != nil {
		return err
	}
	if err := t.bundleCharts(ctx, bundle); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for _, key := range slices.DeleteFunc(t.bundleKeys(architectures), bundle.Has) {
		group.Go(func() error {
			var source artifact.Source = upstream
			if t.Bundle != nil && t.Bundle.Kubernetes == t.Kubernetes {
				if _, has := t.Bundle.Find(key); has {
					source = t.Bundle
				}
			}
			file, err := source.Get(ctx, t.Kubernetes, key)
			if err != nil {
				return err
			}
			reporter.Progress("bundle", "adding "+key.Name)
			return bundle.Copy(ctx, key, file)
		})
	}
	return group.Wait()
}

func (t *Target) bundleKeys(architectures []string) []artifact.Key {
	var keys []artifact.Key
	for _, arch := range architectures {
		for _, name := range versions.Binaries() {
			keys = append(keys, artifact.Key{Kind: artifact.Binary, Arch: arch, Name: name})
		}
		for _, image := range t.Images.List() {
			if source := t.Images.Upstream(image); t.Spec.Registry.URL == "" || !strings.HasPrefix(source, t.Spec.Registry.URL+"/") {
				keys = append(keys, artifact.Key{Kind: artifact.Image, Arch: arch, Name: source})
			}
		}
	}
	return keys
}
