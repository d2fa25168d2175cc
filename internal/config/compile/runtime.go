package compile

import (
	"path"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"slipway/internal/config/problem"
	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
	"slipway/internal/node/systemd"
	"slipway/internal/node/versions"
)

const (
	binDir            = "/usr/local/bin"
	cniBinDir         = "/opt/cni/bin"
	containerdDir     = "/etc/containerd"
	containerdImports = containerdDir + "/conf.d"
	registriesDir     = containerdDir + "/certs.d"
)

// programs links each program to the store, so that a change of version is a
// change of files like any other.
func (b *builder) programs() {
	readers := map[string][]string{"kubelet": {systemd.KubeletUnit}, "containerd": {systemd.ContainerdUnit}}
	for _, name := range versions.Binaries() {
		link := revision.File{Path: path.Join(binDir, name), Link: paths.BinaryPath(b.revision.Kubernetes, name), Restart: readers[name]}
		if slices.Contains(versions.CNIBinaries, name) {
			link.Path = path.Join(cniBinDir, name)
		}
		b.add(problem.Place{}, link)
	}
	for _, program := range []string{versions.Pause, versions.KubeProxy, versions.CoreDNS} {
		b.revision.Images = append(b.revision.Images, b.images.Of(program))
	}
}

func (b *builder) containerd() {
	config := fields{
		"version": 3,
		"imports": []string{containerdImports + "/*.toml"},
		// Without this, containerd runs on when a bad setting disables CRI.
		"required_plugins": []string{"io.containerd.grpc.v1.cri"},
		"plugins": fields{
			"io.containerd.cri.v1.images": fields{
				"pinned_images": fields{"sandbox": b.images.Of(versions.Pause)},
				"registry":      fields{"config_path": registriesDir},
			},
			"io.containerd.cri.v1.runtime": fields{
				// A no-op on a real machine; in a container, pods cannot start without it.
				"restrict_oom_score_adj": true,
				"containerd": fields{"runtimes": fields{"runc": fields{
					"runtime_type": "io.containerd.runc.v2",
					"options":      fields{"SystemdCgroup": true},
				}}},
			},
		},
	}
	b.addOwn(containerdDir+"/config.toml", must(toml.Marshal(config)), systemd.ContainerdUnit)
	b.addService(systemd.ContainerdUnit,
		systemd.Section("Unit", "Description", "containerd", "After", "network.target local-fs.target", "StartLimitIntervalSec", "0"),
		systemd.Section("Service", "ExecStart", binDir+"/containerd", "Type", "notify", "Delegate", "yes", "KillMode", "process",
			"Restart", "always", "RestartSec", "2", "LimitNOFILE", "1048576", "LimitCORE", "infinity", "TasksMax", "infinity", "OOMScoreAdjust", "-999"))
}

// addService adds one of Slipway's units where a user's own file overrides it.
func (b *builder) addService(name string, sections ...systemd.File) {
	sections = append(sections, systemd.Section("Install", "WantedBy", "multi-user.target"))
	b.addOwn(path.Join(paths.SystemUnitDir, name), systemd.Format(sections...), name)
	b.states[name] = revision.On
}

func (b *builder) addDropIn(unit, name string, readers []string, sections ...systemd.File) {
	b.addOwn(path.Join(paths.SystemUnitDir, unit+".d", name), systemd.Format(sections...), readers...)
}
