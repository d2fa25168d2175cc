package compile

import (
	"os"
	"path"
	"slices"
	"strings"

	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
	"slipway/internal/node/systemd"
)

func (b *builder) units() {
	settings := map[string]systemd.File{}
	for _, unit := range b.node.Units {
		settings[unit.Name] = b.parseUnit(unit)
	}
	started := map[string]bool{}
	for _, unit := range b.node.Units {
		for _, name := range settings[unit.Name].Starts(unit.Name) {
			started[name] = true
		}
	}
	for _, unit := range b.node.Units {
		b.declareUnit(unit, settings, started)
		b.checkExecStart(unit, settings[unit.Name])
	}
	for _, unit := range b.node.Units {
		b.addUnitFiles(unit)
	}
}

func (b *builder) parseUnit(unit spec.Unit) systemd.File {
	kind := systemd.Type(unit.Name)
	if slices.Contains(systemd.Types, unit.Name) {
		kind = unit.Name
	}
	var settings systemd.File
	if unit.IsSet() {
		settings = b.parseUnitFile(kind, unit.Value, unit.At)
		if unit.Value.Known && strings.TrimSpace(string(unit.Value.Data)) == "" {
			b.problems.Errorf(unit.At, "the unit file is empty, which would mask the unit; to do that, write mask: true")
		}
	}
	dropIns := slices.SortedFunc(slices.Values(unit.DropIns), func(a, b spec.DropIn) int { return strings.Compare(a.Name, b.Name) })
	for _, dropIn := range dropIns {
		settings = append(settings, b.parseUnitFile(kind, dropIn.Value, dropIn.At)...)
	}
	if where := settings.Value("Mount", "Where") + settings.Value("Automount", "Where"); where != "" && !strings.Contains(where, "%") {
		if name := strings.TrimSuffix(systemd.MountName(where), "mount") + kind; name != unit.Name && holdsSecret(unit) {
			b.problems.Errorf(unit.At.Field("name"), "systemd demands that the unit be named after its Where; systemd-escape --path gives the name")
		} else if name != unit.Name {
			b.problems.Errorf(unit.At.Field("name"), "systemd demands that a unit with Where=%s be named %s; rename it", where, name)
		}
	}
	return settings
}

func holdsSecret(unit spec.Unit) bool {
	return unit.Value.Secret || slices.ContainsFunc(unit.DropIns, func(d spec.DropIn) bool { return d.Value.Secret })
}

func (b *builder) parseUnitFile(kind string, value spec.Value, at problem.Place) systemd.File {
	if !slices.Contains(systemd.Types, kind) {
		return nil
	}
	settings, faults := systemd.Parse(kind, string(value.Data))
	for _, fault := range faults {
		if value.File != "" {
			b.problems.Errorf(problem.Start(problem.Position{File: value.File, Line: fault.Line}), "%s", fault.Text)
		} else {
			b.problems.Errorf(at.Field("content"), "line %d: %s", fault.Line, fault.Text)
		}
	}
	return settings
}

func (b *builder) declareUnit(unit spec.Unit, settings map[string]systemd.File, started map[string]bool) {
	own := append(slices.Clone(settings[systemd.Template(unit.Name)]), settings[unit.Name]...)
	isOff := unit.IsOff()
	switch {
	case !slices.Contains(systemd.Types, systemd.Type(unit.Name)) && !systemd.IsFamily(unit.Name):
		return // Its name is refused, and its content was not read.
	case unit.Name == systemd.KubeletUnit || unit.Name == systemd.ContainerdUnit:
		if isOff {
			b.problems.Errorf(unit.At, "a node cannot run without %s; leave it enabled", unit.Name)
		}
	case systemd.IsFamily(unit.Name):
		instance := own.Value("Install", "DefaultInstance")
		if name := systemd.Instance(unit.Name, instance); instance != "" && own.Installs() && !isOff && b.states[name] == "" {
			b.states[name] = revision.On
		} else if unit.Enable != nil && *unit.Enable {
			b.problems.Errorf(unit.At.Field("enable"), "only an instance can be enabled; add a unit named like %s", systemd.Instance(unit.Name, "main"))
		}
	case isOff:
		b.states[unit.Name] = revision.Off
	case unit.Enable != nil || own.Installs():
		b.states[unit.Name] = revision.On
	case unit.IsSet():
		b.states[unit.Name] = revision.Triggered
		if !unit.Value.Known {
			b.problems.Warnf(unit.At, "the content is not known here, so its [Install] is not either; set enable")
		} else if kind := systemd.Type(unit.Name); !started[unit.Name] && kind != "slice" && kind != "target" && !isNamedIn(unit.Name, b.node.Files) {
			b.problems.Warnf(unit.At, "%s has no [Install] and no unit here starts it, so it will not run; add WantedBy=multi-user.target under [Install]",
				unit.Name)
		}
	case len(unit.DropIns) == 0 && unit.Mask == nil:
		b.problems.Warnf(unit.At, "names %s but changes nothing; to start it, write enable: true", unit.Name)
	}
}

// isNamedIn reports whether a file names the unit, and so may be what starts it.
func isNamedIn(unit string, files []spec.File) bool {
	return slices.ContainsFunc(files, func(f spec.File) bool { return strings.Contains(string(f.Value.Data), unit) })
}

func (b *builder) addUnitFiles(unit spec.Unit) {
	readers := b.readersOf(unit.Name)
	unitPath := path.Join(paths.UserUnitDir, unit.Name)
	add := func(at problem.Place, path string, value spec.Value) {
		file := b.fileOf(path, value, 0o644)
		file.Restart = readers
		b.add(at, file)
	}
	if unit.IsMasked() {
		b.add(unit.At, revision.File{Path: unitPath, Link: os.DevNull})
	} else if unit.IsSet() {
		add(unit.At, unitPath, unit.Value)
	}
	for _, dropIn := range unit.DropIns {
		add(dropIn.At, path.Join(unitPath+".d", dropIn.Name), dropIn.Value)
	}
}

// readersOf lists the units that a file under the given name configures.
func (b *builder) readersOf(name string) []string {
	if !systemd.IsFamily(name) {
		return []string{name}
	}
	var members []string
	for member := range b.states {
		if systemd.InFamily(name, member) {
			members = append(members, member)
		}
	}
	slices.Sort(members)
	return members
}
