package revision

import (
	"fmt"
	"path"
	"strings"

	"sigs.k8s.io/yaml"

	"slipway/internal/node/paths"
	"slipway/internal/node/versions"
)

// Settings are the flags and volumes that a Revision adds to kubeadm's own for one component.
type Settings struct {
	ExtraArgs    []struct{ Name, Value string }
	ExtraVolumes []struct{ HostPath, MountPath string }
}

// Settings reads a component's kubeadm config. They are empty if it has none.
func (r *Revision) Settings(name string) (Settings, error) {
	component, _ := r.Component(name)
	file, _ := r.File(component.KubeadmConfig)
	var config struct {
		APIServer, ControllerManager, Scheduler Settings
		Etcd                                    struct{ Local Settings }
	}
	if err := yaml.Unmarshal(file.Content, &config); err != nil {
		return Settings{}, fmt.Errorf("cannot read %s: %w", file.Path, err)
	}
	byName := map[string]Settings{versions.APIServer: config.APIServer, versions.ControllerManager: config.ControllerManager,
		versions.Scheduler: config.Scheduler, versions.Etcd: config.Etcd.Local}
	return byName[name], nil
}

// Values returns those of a flag, in the order of the spec.
func (s Settings) Values(flag string) []string {
	var values []string
	for _, arg := range s.ExtraArgs {
		if arg.Name == flag {
			values = append(values, arg.Value)
		}
	}
	return values
}

// HostPath returns where a path of the pod lies on the node.
func (s Settings) HostPath(inPod string) string {
	inPod = path.Clean(inPod)
	onNode, innermost := inPod, "" // kubeadm's own volumes have the same path on both sides.
	for _, volume := range s.ExtraVolumes {
		if paths.Within(inPod, volume.MountPath) && len(volume.MountPath) > len(innermost) {
			innermost = volume.MountPath
			onNode = path.Join(volume.HostPath, strings.TrimPrefix(inPod, volume.MountPath))
		}
	}
	return onNode
}
