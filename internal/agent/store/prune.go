package store

import (
	"errors"
	"maps"
	"os"
	"slices"

	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
	"slipway/internal/sys/atomicfile"
)

// Prune removes old versions of Kubernetes, and returns the images that went with them. It keeps
// the one before the version in force: a revert needs that, and so do DNS and the proxy until an upgrade ends.
func (s Store) Prune(current *revision.Revision) (removed []string, err error) {
	inForce, err := versions.Parse(current.Kubernetes)
	if current.Hosted || current.ID == "" || err != nil {
		return nil, nil //nolint:nilerr // Such a node has no versions in its store.
	}
	dirOf := func(version string) string { return s.Root.Path(paths.BinaryPath(version, "")) }
	entries, _ := os.ReadDir(dirOf(""))
	var stored []versions.Kubernetes
	for _, entry := range entries {
		if version, err := versions.Parse(entry.Name()); err == nil {
			stored = append(stored, version)
		}
	}
	slices.SortFunc(stored, versions.Kubernetes.Compare)
	firstKept := max(slices.Index(stored, inForce)-1, 0)
	needed := slices.Clone(current.Images)
	for _, version := range stored[firstKept:] {
		needed = append(needed, imagesOf(version)...)
	}
	for _, version := range stored[:firstKept] {
		for _, image := range imagesOf(version) {
			if !slices.Contains(needed, image) {
				removed = append(removed, image)
				err = errors.Join(err, atomicfile.Remove(s.Root.Path(paths.ImagePath(image))))
			}
		}
		err = errors.Join(err, os.RemoveAll(dirOf(version.String())))
	}
	return removed, err
}

// imagesOf lists those that a node may have been given for a version.
func imagesOf(version versions.Kubernetes) []string {
	images := slices.Collect(maps.Values(version.Images()))
	for _, tag := range version.EtcdTags() {
		images = append(images, versions.EtcdImage(tag))
	}
	return slices.Compact(slices.Sorted(slices.Values(images)))
}
