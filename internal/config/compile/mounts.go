package compile

import (
	"path"
	"slices"
	"strings"

	"slipway/internal/aws/awsname"
	"slipway/internal/config/spec"
	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
	"slipway/internal/node/shape"
	"slipway/internal/node/systemd"
)

// efsOptions are those that AWS recommends.
var efsOptions = []string{"nfsvers=4.1", "rsize=1048576", "wsize=1048576", "hard", "timeo=600", "retrans=2", "noresvport", "_netdev"}

// dataDirs can be mounts only from a machine's first boot on.
var dataDirs = []string{"/var/lib/kubelet/pods", "/var/lib/containerd", paths.EtcdDir}

func isDataDir(dir string) bool { return slices.Contains(dataDirs, dir) }

// mounts turns each mount into a systemd mount unit, which kubelet waits for.
func (b *builder) mounts() {
	var names []string
	for _, mount := range b.node.Mounts {
		name := systemd.MountName(mount.Path)
		file := revision.File{Path: path.Join(paths.UserUnitDir, name), Content: mountUnit(mount), Mode: 0o644, Restart: []string{name}}
		b.add(mount.At.Field("path"), file)
		b.states[name] = revision.On
		names = append(names, name)
		if mount.EFS != "" {
			nfsClient := "nfs-common"
			if b.revision.Hosted {
				nfsClient = "nfs-utils"
			}
			b.revision.Packages = append(b.revision.Packages, nfsClient)
		}
		if slices.ContainsFunc(reservedDirs, func(dir string) bool { return paths.Within(dir, mount.Path) }) && !isDataDir(mount.Path) {
			b.problems.Errorf(mount.At.Field("path"), "would hide the agent's own files; mount a narrower path")
		}
		if mount.Path == paths.EtcdDir && b.cluster.Provider.AWS != nil {
			b.problems.Errorf(mount.At.Field("path"), "has a volume of its own on aws; take the mount away")
		} else if isDataDir(mount.Path) {
			b.shape[shape.Mount(mount.Path)] = revision.Hash(file.Content)
		}
	}
	if names == nil {
		return
	}
	// Ordering is read at the next start, so neither unit restarts for it.
	for _, unit := range []string{systemd.ContainerdUnit, systemd.KubeletUnit} {
		b.addDropIn(unit, "00-slipway-mounts.conf", nil, systemd.Section("Unit", "Wants", strings.Join(names, " "), "After", strings.Join(names, " ")))
	}
}

func mountUnit(mount spec.Mount) []byte {
	options := []string(mount.Options)
	if mount.EFS != "" {
		mount.What, mount.Type, options = mount.EFS+":/", "nfs4", slices.Concat(efsOptions, options)
		if !strings.Contains(mount.EFS, ".") {
			mount.What = mount.EFS + "." + awsname.Host("efs", mount.Region) + ":/"
		}
	}
	settings := systemd.Section("Mount", "What", systemd.Literal(mount.What), "Where", systemd.Literal(mount.Path))
	if mount.Type != "" {
		settings = append(settings, systemd.Section("Mount", "Type", systemd.Literal(mount.Type))...)
	}
	if len(options) > 0 {
		settings = append(settings, systemd.Section("Mount", "Options", systemd.Literal(strings.Join(options, ",")))...)
	}
	return systemd.Format(settings, systemd.Section("Install", "WantedBy", "multi-user.target"))
}
