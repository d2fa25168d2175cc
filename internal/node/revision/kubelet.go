package revision

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"slipway/internal/node/systemd"
)

// kubeletSettings holds kubelet's config fields and flags, each under its name
// in lower case with no dashes, so that maxPods and --max-pods are one.
type kubeletSettings map[string]any

var kubeletFlag = regexp.MustCompile(`--([a-z][a-z-]*)[= ]([^\s"']+)`)

func (r *Revision) kubeletSettings() kubeletSettings {
	settings := kubeletSettings{}
	var flags [][]string
	for _, file := range r.Files {
		// The CLI does not see a secret's content, and must come to the same result as the agent.
		if file.Secret || !slices.Contains(file.Restart, systemd.KubeletUnit) {
			continue
		}
		var config map[string]any
		if yaml.Unmarshal(file.Content, &config) != nil || config["kind"] != "KubeletConfiguration" {
			flags = append(flags, kubeletFlag.FindAllStringSubmatch(string(file.Content), -1)...)
			continue
		}
		for name, value := range config {
			settings[strings.ToLower(name)] = value
		}
	}
	for _, flag := range flags {
		settings[strings.ReplaceAll(flag[1], "-", "")] = flag[2]
	}
	return settings
}

func (s kubeletSettings) digest(names ...string) string {
	values := make([]any, len(names))
	for i, name := range names {
		values[i] = s[name]
	}
	return Hash(values)
}

// checkpointDigest changes with whatever makes kubelet refuse a resource manager's checkpoint.
func (s kubeletSettings) checkpointDigest(policy string, inputs ...string) string {
	if name, _ := s[policy].(string); name == "" || strings.EqualFold(name, "none") {
		return ""
	}
	return s.digest(append(inputs, policy, "kubereserved", "systemreserved")...)
}

// staleCheckpoints lists the files that kubelet would refuse to start with after a change.
func staleCheckpoints(old, next kubeletSettings) (paths []string) {
	cpu := []string{"cpumanagerpolicyoptions", "reservedsystemcpus", "reservedcpus"}
	if old.checkpointDigest("cpumanagerpolicy", cpu...) != next.checkpointDigest("cpumanagerpolicy", cpu...) {
		paths = append(paths, "/var/lib/kubelet/cpu_manager_state")
	}
	if old.checkpointDigest("memorymanagerpolicy", "reservedmemory") != next.checkpointDigest("memorymanagerpolicy", "reservedmemory") {
		paths = append(paths, "/var/lib/kubelet/memory_manager_state")
	}
	return paths
}

func (c *Change) diffKubelet(old, next *Revision) {
	if !slices.Contains(c.Restart, systemd.KubeletUnit) {
		return
	}
	before, after := old.kubeletSettings(), next.kubeletSettings()
	c.Checkpoints = staleCheckpoints(before, after)
	limits := []string{"evictionhard", "evictionsoft", "mergedefaultevictionsettings", "kubereserved", "systemreserved"}
	c.Eviction = before.digest(limits...) != after.digest(limits...)
	if before.digest("maxpods") != after.digest("maxpods") {
		switch limit := after["maxpods"].(type) {
		case float64:
			c.MaxPods = int(limit)
		case string:
			c.MaxPods, _ = strconv.Atoi(limit) // kubelet itself refuses what is no number.
		}
	}
}
