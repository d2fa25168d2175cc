package resolve

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/node/systemd"
)

// UnitFile is a unit or a drop-in in a unitsDir.
type UnitFile struct {
	Path string `json:"path"`
	// Masked is set for a link to /dev/null.
	Masked bool `json:"masked,omitempty"`
	// IsDir is set for NAME.d, which holds the DropIns.
	IsDir   bool     `json:"isDir,omitempty"`
	DropIns []string `json:"dropIns,omitempty"`
}

// unitsDir reads a directory that is laid out like /etc/systemd/system.
func (r *resolver) unitsDir(node *spec.Node) (units []spec.Unit) {
	at := node.At.Field("unitsDir")
	var files []UnitFile
	if replay := r.recorder.replay; replay != nil {
		files = replay.UnitDirs[keyOf(at)]
	} else {
		files = r.unitFiles(spec.LocalPath(at, node.UnitsDir), at)
	}
	r.recorder.UnitDirs[keyOf(at)] = files
	for _, file := range files {
		unit := file.unit()
		unit.Validate(r.problems)
		units = spec.OverlayUnits(units, []spec.Unit{unit})
	}
	r.recorder.content = append(r.recorder.content, slices.Clone(units))
	return units
}

func (f UnitFile) unit() spec.Unit {
	unit := spec.Unit{At: placeOf(f.Path), Name: filepath.Base(f.Path)}
	switch {
	case f.IsDir:
		unit.Name = strings.TrimSuffix(unit.Name, ".d")
	case f.Masked:
		unit.Mask = new(true)
	default:
		unit.From = &spec.Source{At: unit.At, File: unit.Name}
	}
	for _, name := range f.DropIns {
		at := placeOf(filepath.Join(f.Path, name))
		unit.DropIns = append(unit.DropIns, spec.DropIn{At: at, Name: name, Body: spec.Body{From: &spec.Source{At: at, File: name}}})
	}
	return unit
}

func (r *resolver) unitFiles(dir string, at problem.Place) (files []UnitFile) {
	for _, path := range r.entries(dir, at) {
		target, _ := os.Readlink(path)
		switch {
		case strings.HasSuffix(path, ".d") && isDir(path):
			files = append(files, UnitFile{Path: path, IsDir: true, DropIns: r.dropIns(path)})
		case isDir(path) || !slices.Contains(systemd.Types, systemd.Type(filepath.Base(path))):
			r.problems.Warnf(placeOf(path), "is neither a unit nor a NAME.d directory, and is left out")
		default:
			files = append(files, UnitFile{Path: path, Masked: target == os.DevNull})
		}
	}
	return files
}

func (r *resolver) dropIns(dir string) (names []string) {
	for _, path := range r.entries(dir, placeOf(dir)) {
		if strings.HasSuffix(path, ".conf") {
			names = append(names, filepath.Base(path))
		} else {
			r.problems.Warnf(placeOf(path), "does not end in .conf, and is left out")
		}
	}
	return names
}

// entries leaves out hidden files and editors' backups.
func (r *resolver) entries(dir string, at problem.Place) []string {
	entries, err := os.ReadDir(dir)
	if err != nil {
		r.problems.Errorf(at, "%s: %v", dir, errors.Unwrap(err))
	}
	var paths []string
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") && !strings.HasSuffix(entry.Name(), "~") {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

func placeOf(path string) problem.Place { return problem.Start(problem.Position{File: path}) }

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
