package state

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"

	"slipway/internal/node/revision"
	"slipway/internal/sys/atomicfile"
)

// The state is shared, so where a cluster's files lie on one user's machine is noted among that user's own settings.

func (s Store) pathsFile() (string, error) {
	dir, err := os.UserConfigDir()
	return filepath.Join(dir, "slipway", "paths", revision.Hash(s.String())+".json"), err
}

// Paths returns what RememberPaths was told on this machine.
func (s Store) Paths() map[string]string {
	paths := map[string]string{}
	if file, err := s.pathsFile(); err == nil {
		data, _ := os.ReadFile(file) // Without it, the user's usual files are tried.
		_ = json.Unmarshal(data, &paths)
	}
	return paths
}

// RememberPaths adds to them. If it cannot, as with a home that is read-only, later commands need the spec.
func (s Store) RememberPaths(more map[string]string) {
	known := s.Paths()
	all := maps.Clone(known)
	maps.Copy(all, more)
	file, err := s.pathsFile()
	if err != nil || maps.Equal(all, known) || os.MkdirAll(filepath.Dir(file), 0o700) != nil {
		return
	}
	data, _ := json.MarshalIndent(all, "", "  ") // Plain data.
	_ = atomicfile.Write(file, data, 0o600)
}
