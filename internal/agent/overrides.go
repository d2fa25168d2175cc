package agent

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
	"slipway/internal/node/systemd"
)

// overrides lists the files that systemd reads for a Revision's units, and that are not the Revision's.
func overrides(root fs.FS, r *revision.Revision) []string {
	var found []string
	for _, unit := range r.Units {
		if r.Hosted && (unit.Name == systemd.KubeletUnit || unit.Name == systemd.ContainerdUnit) {
			continue // nodeadm has drop-ins of its own.
		}
		_, isOurs := r.File(path.Join(paths.SystemUnitDir, unit.Name))
		for _, dir := range []string{paths.UserUnitDir, "/run/systemd/system"} {
			file := path.Join(dir, unit.Name)
			if info, err := fs.Lstat(root, file[1:]); isOurs && err == nil && info.Mode().IsRegular() {
				found = append(found, file)
			}
			dropIns, _ := fs.ReadDir(root, file[1:]+".d") // Most units have none.
			for _, dropIn := range dropIns {
				if strings.HasSuffix(dropIn.Name(), ".conf") {
					found = append(found, path.Join(file+".d", dropIn.Name()))
				}
			}
		}
	}
	return slices.DeleteFunc(found, func(file string) bool {
		_, isOurs := r.File(file)
		return isOurs
	})
}
