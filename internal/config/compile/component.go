package compile

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
)

// flag is one value that the user gives a component.
type flag struct {
	name, value string
	at          problem.Place
}

// declare adds the user's files, volumes and flags to a pod, and checks them.
func (b *builder) declare(p *pod) {
	flags := b.componentFiles(p)
	for _, name := range slices.Sorted(maps.Keys(p.declared.Args)) {
		at := p.declared.At.Field("args").Field(name)
		if i := slices.IndexFunc(flags, func(f flag) bool { return f.name == name }); i >= 0 {
			b.problems.Errorf(at, "is also set by the file at %s; keep one", flags[i].at)
			continue
		}
		for _, value := range p.declared.Args[name] {
			flags = append(flags, flag{name, value, at})
		}
	}
	b.extraVolumes(p, flags)
	given := map[string][]string{}
	for _, f := range flags {
		given[f.name] = append(given[f.name], f.value)
		if logDir := path.Dir(f.value); slices.Contains(logFlags, f.name) && path.IsAbs(f.value) && p.volumeOf(f.value) == nil {
			b.mountLogDir(p, logDir, f.at)
		}
	}
	b.checkFlags(p, flags)
	maps.Copy(p.args, given)
	if plugins := given["enable-admission-plugins"]; plugins != nil && p.name == versions.APIServer {
		// kubeadm would let the user's list replace its own, and so drop NodeRestriction.
		names := slices.DeleteFunc(strings.Split(strings.Join(plugins, ","), ","), func(s string) bool { return s == "NodeRestriction" || s == "" })
		p.args["enable-admission-plugins"] = []string{strings.Join(append([]string{"NodeRestriction"}, names...), ",")}
	}
}

func componentDir(name string) string { return path.Join(paths.ConfigDir, name) }

func (p *pod) mountOwnDir() {
	if dir := componentDir(p.name); p.volumeOf(dir) == nil {
		// The directory is mounted, since a file's mount would miss its replacement.
		p.volumes = append(p.volumes, volume{"slipway-files", dir, dir, true, "DirectoryOrCreate"})
	}
}

func (b *builder) componentFiles(p *pod) []flag {
	var flags []flag
	for _, declared := range p.declared.Files {
		file := b.fileOf(path.Join(componentDir(p.name), declared.Name), declared.Value, 0o400)
		file.Restart = []string{p.name}
		if declared.Mode != nil {
			file.Mode = uint32(*declared.Mode)
		}
		if declared.Flag == "encryption-provider-config" {
			file.OneWay = "what is written under a new key cannot be read without it"
		}
		b.add(declared.At.Field("name"), file)
		p.mountOwnDir()
		if declared.Flag == "" {
			continue
		}
		if i := slices.IndexFunc(flags, func(f flag) bool { return f.name == declared.Flag }); i >= 0 {
			b.problems.Errorf(declared.At.Field("flag"), "%s is also set by the file at %s; keep one", declared.Flag, flags[i].at)
		}
		flags = append(flags, flag{declared.Flag, file.Path, declared.At.Field("flag")})
	}
	return flags
}

func (b *builder) extraVolumes(p *pod, flags []flag) {
	for _, declared := range p.declared.ExtraVolumes {
		mounted := slices.Concat(p.volumes, builtInVolumes(p.name), []volume{{MountPath: componentDir(p.name)}})
		if i := slices.IndexFunc(mounted, func(v volume) bool { return paths.Within(v.MountPath, declared.MountPath) }); i >= 0 {
			b.problems.Errorf(declared.At.Field("mountPath"), "%s is mounted in %s already; choose a path beside or below it", mounted[i].MountPath, p.name)
		}
		v := volume{"extra-" + revision.Hash(declared.MountPath), declared.HostPath, declared.MountPath, declared.ReadOnly == nil ||
			*declared.ReadOnly, declared.Type}
		for i, file := range b.revision.Files {
			// A file that the pod sees is one that it may have read.
			if paths.Within(file.Path, v.HostPath) && b.origins[i] != (problem.Place{}) && !slices.Contains(file.Restart, p.name) {
				b.revision.Files[i].Restart = append(slices.Clone(file.Restart), p.name)
			}
			if file.Path == v.HostPath {
				v.PathType = cmp.Or(v.PathType, "File")
			}
		}
		if v.PathType == "" {
			v.PathType = "DirectoryOrCreate"
			b.warnIfMeantAsFile(declared, flags)
		}
		p.volumes = append(p.volumes, v)
	}
}

func (b *builder) mountLogDir(p *pod, dir string, at problem.Place) {
	if strings.Count(dir, "/") < 2 && dir != "/tmp" && dir != "/srv" || paths.Within(paths.PKIDir, dir) {
		b.problems.Errorf(at, "mounting %s would hide the pod's own files; use a path like /var/log/kubernetes/audit.log", dir)
	}
	p.volumes = append(p.volumes, volume{"log-" + revision.Hash(dir), dir, dir, false, "DirectoryOrCreate"})
}

// builtInVolumes are those that kubeadm mounts.
func builtInVolumes(component string) []volume {
	dirs := []string{paths.PKIDir, "/etc/ssl/certs", "/etc/ca-certificates", "/usr/share/ca-certificates", "/usr/local/share/ca-certificates"}
	switch component {
	case versions.Scheduler:
		dirs = []string{"/etc/kubernetes/scheduler.conf"}
	case versions.ControllerManager:
		dirs = append(dirs, "/etc/kubernetes/controller-manager.conf")
	}
	var volumes []volume
	for _, dir := range dirs {
		volumes = append(volumes, volume{HostPath: dir, MountPath: dir, ReadOnly: true})
	}
	return volumes
}

// volumeOf returns the innermost volume that holds a path of the pod.
func (p *pod) volumeOf(file string) *volume {
	var found *volume
	for _, v := range slices.Concat(p.volumes, builtInVolumes(p.name)) {
		if paths.Within(path.Clean(file), v.MountPath) && (found == nil || len(v.MountPath) > len(found.MountPath)) {
			found = &v
		}
	}
	return found
}

// contentName is what messages call content: its file, or else its field.
func contentName(value spec.Value, at problem.Place) string {
	if value.File != "" {
		return value.File
	}
	return fmt.Sprintf("%s: %s", at, at.Path())
}
