package compile

import (
	"path"
	"slices"
	"strings"

	"slipway/internal/config/problem"
	"slipway/internal/node/paths"
	"slipway/internal/node/systemd"
)

// bootOnlyDirs hold settings that nothing reads again until the next boot.
var bootOnlyDirs = []string{"/etc/modprobe.d", "/etc/modules-load.d", "/etc/default/grub.d", "/etc/default/grub",
	"/etc/systemd/system.conf.d", "/etc/systemd/system.conf"}

// reservedDirs are written by the agent or the kernel.
var reservedDirs = []string{paths.DataDir, paths.StoreDir, paths.KubeletNodeEnv, paths.ResolvConf,
	paths.EtcdDir, "/var/lib/kubelet/pki", "/run/slipway", "/proc", "/sys", "/dev"}

func (b *builder) userFiles() {
	for _, declared := range b.node.Files {
		file := b.fileOf(declared.Path, declared.Value, 0o644)
		file.Owner, file.Restart = declared.Owner, slices.Clone(declared.Restart)
		if declared.Mode != nil {
			file.Mode = uint32(*declared.Mode)
		}
		file.Reboot = withinAny(file.Path, bootOnlyDirs)
		switch {
		case paths.Within(file.Path, containerdDir) && !paths.Within(file.Path, registriesDir):
			file.Restart = append(file.Restart, systemd.ContainerdUnit)
		case file.Path == "/etc/default/kubelet":
			file.Restart = append(file.Restart, systemd.KubeletUnit)
		}
		if at := declared.At.Field("path"); withinAny(file.Path, reservedDirs) || isOwnPKI(file.Path) || b.isManifest(file.Path) {
			b.problems.Errorf(at, "%s is managed by Slipway or the kernel; choose another path", file.Path)
		} else if path.Dir(file.Path) == paths.UserUnitDir && systemd.CheckName(path.Base(file.Path)) == nil {
			b.problems.Warnf(at, "is a unit, but a file is neither checked nor started; declare it under units")
		} else if _, isOwn := b.revision.File(file.Path); !isOwn { // checkPaths refuses that one.
			b.checkFormat(file.Path, declared.Value, declared.At)
		}
		b.add(declared.At.Field("path"), file)
	}
}

func isOwnPKI(file string) bool {
	name, inPKI := strings.CutPrefix(file, paths.PKIDir+"/")
	return inPKI && slices.ContainsFunc([]string{"ca.", "ca-signer.", "slipway-encryption.", "sa.", "etcd/", "apiserver", "front-proxy-", "clients/",
		"authenticator/"},
		func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func (b *builder) isManifest(file string) bool {
	return b.revision.IsControlPlane() && slices.ContainsFunc(componentNames, func(name string) bool { return file == paths.ManifestPath(name) })
}

func withinAny(file string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return paths.Within(file, dir) })
}

// checkPaths finds files that cannot lie on one disk together.
func (b *builder) checkPaths() {
	first := map[string]problem.Place{}
	for i, file := range b.revision.Files {
		if other, taken := first[file.Path]; taken {
			b.clash(b.origins[i], other, file.Path+" is also written by", adviceFor(file.Path))
		}
		first[file.Path] = b.origins[i]
	}
	mounts := map[string]problem.Place{}
	for _, mount := range b.node.Mounts {
		mounts[mount.Path] = mount.At.Field("path")
	}
	for i, file := range b.revision.Files {
		for dir := file.Path; dir != "/" && dir != "."; dir = path.Dir(dir) {
			if other, isFile := first[dir]; isFile && dir != file.Path {
				b.clash(b.origins[i], other, dir+" must be a directory for "+file.Path+", which clashes with", "move one of them")
			}
			if other, isMount := mounts[dir]; isMount {
				b.clash(b.origins[i], other, "the mount at "+dir+" would hide "+file.Path+", which clashes with", "write it with a hook, or move one of them")
			}
		}
	}
}

// clash reports at whichever of two places is the user's.
func (b *builder) clash(at, other problem.Place, what, advice string) {
	if at == (problem.Place{}) {
		at, other = other, at
	}
	party := "Slipway itself"
	if other != (problem.Place{}) {
		party = "the entry at " + other.String()
	}
	b.problems.Errorf(at, "%s %s; %s", what, party, advice)
}

func adviceFor(file string) string {
	switch file {
	case containerdDir + "/config.toml":
		return "put your settings in " + containerdDir + "/conf.d/NAME.toml"
	case kubeletConfig:
		return "put your settings under kubelet"
	case "/etc/hosts":
		return "put your lines under hosts"
	default:
		return "keep one"
	}
}
