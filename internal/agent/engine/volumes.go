package engine

import (
	"slices"

	core "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"slipway/internal/node/revision"
)

// missingVolumeDirs lists the directories that kubelet will make for the change's static pods, parents first.
func (e *Engine) missingVolumeDirs(change revision.Change) (dirs []string) {
	for _, file := range change.Files {
		var pod core.Pod
		if file.New == nil || !isManifest(file.Path) || yaml.Unmarshal(file.New.Content, &pod) != nil {
			continue
		}
		for _, volume := range pod.Spec.Volumes {
			if host := volume.HostPath; host != nil && host.Type != nil && *host.Type == core.HostPathDirectoryOrCreate {
				dirs = append(dirs, e.Disk.MissingDirs(host.Path+"/entry")...)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(dirs)))
}
