package rehearsal

import (
	"cmp"
	"slices"
	"strings"

	"slipway/internal/config/spec"
	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
	"slipway/internal/node/systemd"
)

// needsNoDevice reports whether a container can make a mount as it is declared.
func needsNoDevice(what, kind, options string) bool {
	isBind := slices.ContainsFunc(strings.Split(options, ","), func(option string) bool { return option == "bind" || option == "rbind" })
	return (isBind && !paths.Within(what, "/dev")) || slices.Contains([]string{"tmpfs", "ramfs", "bpf"}, kind)
}

// bindOptions are for a directory that is mounted on itself, so that what is
// written there outlives a reboot. They change when the real mount does.
func bindOptions(what, kind, options string) []string {
	bind := []string{"bind", "x-stands-for=" + revision.Hash([]string{what, kind, options})}
	if slices.Contains(strings.Split(options, ","), "ro") {
		return append(bind, "ro")
	}
	return bind
}

func (s *standIn) fitMounts(node *spec.Node) {
	for i, mount := range node.Mounts {
		if what, options := cmp.Or(mount.EFS, mount.What), strings.Join(mount.Options, ","); !needsNoDevice(what, mount.Type, options) {
			s.notes.replacef(mount.At, "an empty directory on each node stands in for %s", what)
			node.Mounts[i] = spec.Mount{At: mount.At, Path: mount.Path, What: mount.Path, Options: bindOptions(what, mount.Type, options)}
		}
	}
}

// fitMountUnit keeps the unit, since others may require it.
func (s *standIn) fitMountUnit(unit *spec.Unit) {
	if systemd.Type(unit.Name) != "mount" || !unit.IsSet() {
		return
	}
	settings, _ := systemd.Parse("mount", string(unit.Value.Data)) // It has been checked.
	what, kind, options := settings.Value("Mount", "What"), settings.Value("Mount", "Type"), settings.Value("Mount", "Options")
	if needsNoDevice(what, kind, options) {
		return
	}
	s.notes.replacef(unit.At, "an empty directory on each node stands in for what %s mounts", unit.Name)
	override := systemd.Section("Mount", "What", settings.Value("Mount", "Where"), "Type", "none", "Options",
		strings.Join(bindOptions(what, kind, options), ","))
	unit.DropIns = append(unit.DropIns, spec.DropIn{At: unit.At, Name: "zz-stand-in.conf", Body: spec.Body{Content: new(string(systemd.Format(override)))}})
}
