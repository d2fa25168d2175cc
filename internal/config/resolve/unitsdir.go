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

// unitsDir reads a directory that is laid out like /etc/systemd/system.
func (r *resolver) unitsDir(node *spec.Node) []spec.Unit {
	at := node.At.Field("unitsDir")
	dir := spec.LocalPath(at, node.UnitsDir)
	var units []spec.Unit
	for _, path := range r.entries(dir, at) {
		name := filepath.Base(path)
		unit := spec.Unit{At: placeOf(path), Name: name}
		target, _ := os.Readlink(path)
		switch stem, hasDropIns := strings.CutSuffix(name, ".d"); {
		case hasDropIns && isDir(path):
			unit.Name, unit.DropIns = stem, r.dropIns(path)
		case isDir(path) || !slices.Contains(systemd.Types, systemd.Type(name)):
			r.problems.Warnf(unit.At, "is neither a unit nor a NAME.d directory, and is left out")
			continue
		case target == os.DevNull:
			unit.Mask = new(true)
		default:
			unit.From = &spec.Source{At: unit.At, File: name}
		}
		unit.Validate(r.problems)
		units = spec.OverlayUnits(units, []spec.Unit{unit})
	}
	return units
}

func (r *resolver) dropIns(dir string) []spec.DropIn {
	var dropIns []spec.DropIn
	for _, path := range r.entries(dir, placeOf(dir)) {
		at, name := placeOf(path), filepath.Base(path)
		if !strings.HasSuffix(name, ".conf") {
			r.problems.Warnf(at, "does not end in .conf, and is left out")
			continue
		}
		dropIns = append(dropIns, spec.DropIn{At: at, Name: name, Body: spec.Body{From: &spec.Source{At: at, File: name}}})
	}
	return dropIns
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
