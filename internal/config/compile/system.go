package compile

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
)

func (b *builder) system() {
	b.sysctls()
	b.revision.Packages = slices.Clone(b.node.Packages)
	if monitoring := b.cluster.Monitoring; monitoring != nil {
		b.addOwn(paths.MetricsPort, fmt.Appendln(nil, *monitoring.Port))
	}
	var hosts []byte
	for _, host := range b.node.Hosts {
		hosts = fmt.Appendln(hosts, host.IP, strings.Join(host.Hostnames, " "))
	}
	if hosts != nil {
		b.add(problem.Place{}, revision.File{Path: "/etc/hosts", Content: hosts, Section: true, Mode: 0o644})
	}
}

func (b *builder) sysctls() {
	settings := b.revision.Sysctls
	settings["net.ipv4.ip_forward"] = "1"
	for key, value := range b.node.Sysctls {
		if !reachesHostKernel(b.in.Spec, key) {
			settings[key] = strings.Join(strings.Fields(string(value)), " ")
		}
	}
	var text []byte
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		text = fmt.Appendf(text, "%s = %s\n", key, settings[key])
	}
	b.addOwn("/etc/sysctl.d/99-zz-slipway.conf", text)
}

func reachesHostKernel(input *spec.Input, sysctl string) bool {
	return input.Cluster.Spec.Provider.Local != nil && spec.IsHostWide(sysctl)
}

func warnOfSkippedSysctls(input *spec.Input, problems *problem.List) {
	for _, block := range input.Blocks() {
		for key := range block.Sysctls {
			if reachesHostKernel(input, key) {
				problems.Warnf(block.At.Field("sysctls").Field(key), "would change this machine's kernel, so local nodes leave it alone")
			}
		}
	}
}
