package compile

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	core "k8s.io/api/core/v1"

	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/node/revision"
	"slipway/internal/node/systemd"
)

func (b *builder) system() {
	b.sysctls()
	b.revision.Packages = slices.Clone(b.node.Packages)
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

func (b *builder) proxy() {
	proxy := b.node.Proxy
	if proxy == nil {
		return
	}
	direct := slices.Concat([]string{"localhost", "127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "169.254.0.0/16",
		b.revision.Network.PodCIDR, b.revision.Network.ServiceCIDR, ".svc", "." + clusterDomain}, proxy.NoProxy)
	env := map[string]string{}
	for name, value := range map[string]string{"http_proxy": proxy.HTTP, "https_proxy": proxy.HTTPS, "no_proxy": strings.Join(direct, ",")} {
		if value != "" {
			env[name], env[strings.ToUpper(name)] = value, value
		}
	}
	b.revision.Env = env
	var settings systemd.File
	for _, name := range slices.Sorted(maps.Keys(env)) {
		settings = append(settings, systemd.Section("Service", "Environment", systemd.Literal(strconv.Quote(name+"="+env[name])))...)
	}
	for _, unit := range []string{systemd.ContainerdUnit, systemd.KubeletUnit} {
		b.addDropIn(unit, "00-slipway-proxy.conf", []string{unit}, settings)
	}
}

// envList returns the proxy settings as a container's env.
func (b *builder) envList() []core.EnvVar {
	var list []core.EnvVar
	for _, name := range slices.Sorted(maps.Keys(b.revision.Env)) {
		list = append(list, core.EnvVar{Name: name, Value: b.revision.Env[name]})
	}
	return list
}
