package revision

import (
	"fmt"
	"testing"

	"slipway/internal/node/systemd"
)

func TestWhatAChangeOfKubeletNeeds(t *testing.T) {
	at := func(fields, flags string) *Revision {
		return &Revision{Units: []Unit{{systemd.KubeletUnit, On}}, Files: []File{
			{Path: "/config.yaml", Content: []byte("{kind: KubeletConfiguration, " + fields + "}"), Restart: []string{systemd.KubeletUnit}},
			{Path: "/etc/default/kubelet", Content: []byte(`KUBELET_EXTRA_ARGS="` + flags + `"`), Restart: []string{systemd.KubeletUnit}}}}
	}
	const cpu, memory, static = "/var/lib/kubelet/cpu_manager_state", "/var/lib/kubelet/memory_manager_state", "cpuManagerPolicy: static"
	for name, c := range map[string]struct {
		old, next *Revision
		want      string
	}{
		"another field":            {at(static, ""), at(static+", podPidsLimit: 99", ""), "[] false 0"},
		"the default, spelled out": {at("", ""), at("cpuManagerPolicy: none, memoryManagerPolicy: None", ""), "[] false 0"},
		"to static":                {at("", ""), at(static, ""), "[" + cpu + "] false 0"},
		"from static":              {at(static, ""), at("", ""), "[" + cpu + "] false 0"},
		"by a flag":                {at("", ""), at("", "--v=2 --cpu-manager-policy=static"), "[" + cpu + "] false 0"},
		"from a flag to the field": {at("", "--cpu-manager-policy static"), at(static, ""), "[] false 0"},
		"other reserved CPUs":      {at(static, ""), at(static+", reservedSystemCPUs: '1'", ""), "[" + cpu + "] false 0"},
		"memory":                   {at("", ""), at("memoryManagerPolicy: Static", ""), "[" + memory + "] false 0"},
		"a reservation alone":      {at("", ""), at("kubeReserved: {memory: 1Gi}", ""), "[] true 0"},
		"a threshold as a flag":    {at("", ""), at("", "--eviction-hard=memory.available<1Gi"), "[] true 0"},
		"the limit of pods":        {at("maxPods: 9", ""), at("maxPods: 9", "--max-pods=3"), "[] false 3"},
	} {
		change := Diff(c.old, c.next, Facts{Joined: true})
		if got := fmt.Sprint(change.Checkpoints, change.Eviction, change.MaxPods); got != c.want || change.NeedsDrain() != (len(change.Checkpoints) > 0) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
