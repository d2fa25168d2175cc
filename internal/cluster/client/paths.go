package client

import (
	"os"
	"path/filepath"

	"slipway/internal/config/spec"
)

// pathKey is what a path is remembered by. A user has one login to a cluster, but may try several bundles.
func pathKey(name, portable string) string {
	if name == spec.BundleName {
		return name + " " + portable
	}
	return name
}

// rememberPaths notes where a spec's files lie, for later commands that get only the cluster's name.
func rememberPaths(store Store, given *spec.ClusterSpec) {
	paths, bundle := map[string]string{}, given.Portable().Artifacts.Bundle
	given.Located().WithPaths(func(name string, field spec.PathField) string {
		paths[pathKey(name, bundle)] = *field.Path
		return ""
	})
	store.RememberPaths(paths)
}

// Relocate returns a spec from the state with the paths that hold on this machine. locate may find one that was
// not remembered here. A file for SSH that is nowhere gives way to the user's usual ones.
func Relocate(store Store, stored *spec.ClusterSpec, locate func(path string) string) *spec.ClusterSpec {
	remembered, bundle := store.Paths(), stored.Portable().Artifacts.Bundle
	return stored.WithPaths(func(name string, field spec.PathField) string {
		for _, path := range []string{remembered[pathKey(name, bundle)], locate(field.Local())} {
			if _, err := os.Stat(path); err == nil {
				path, _ = filepath.Abs(path) // It exists.
				return path
			}
		}
		if name == spec.BundleName {
			return field.Local() // Without it, nodes would get their programs from upstream.
		}
		return ""
	})
}
