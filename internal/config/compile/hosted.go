package compile

import (
	"path"
	"slices"

	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
	"slipway/internal/node/systemd"
)

// hostedKubelet adds to the kubelet that nodeadm sets up.
func (b *builder) hostedKubelet() {
	const configDir = "/etc/kubernetes/kubelet/config.json.d"
	b.add(problem.Place{}, revision.Gate())
	// The health checks run a static pod, and nodeadm names no directory for those.
	config := fields{"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration", "staticPodPath": paths.ManifestDir}
	config = spec.MergeFields(spec.MergeFields(config, b.safeguards()), b.hardenedKubelet())
	b.addOwn(configDir+"/90-slipway.conf", toJSON(spec.MergeFields(config, b.node.Kubelet)), systemd.KubeletUnit)
	// nodeadm names that directory only if a NodeConfig has settings, and its unit takes no further flags.
	b.addDropIn(systemd.KubeletUnit, "00-slipway.conf", []string{systemd.KubeletUnit}, systemd.Section("Service",
		"EnvironmentFile", "-/etc/default/kubelet", "ExecStart", "",
		"ExecStart", "/usr/bin/kubelet $NODEADM_KUBELET_ARGS --config-dir="+configDir+" $KUBELET_EXTRA_ARGS"))
}

// hostedContainerd has containerd read the user's files. nodeadm writes its config anew at each boot, and imports none.
// A NodeConfig could, but it would reach only new machines.
func (b *builder) hostedContainerd() {
	const config = containerdDir + "/config.toml"
	if !slices.ContainsFunc(b.node.Files, func(f spec.File) bool { return path.Dir(f.Path) == containerdImports }) {
		return
	}
	b.addDropIn(systemd.ContainerdUnit, "00-slipway.conf", []string{systemd.ContainerdUnit}, systemd.Section("Service",
		"ExecStartPre", `/usr/bin/sed -i -e '1i imports = ["`+containerdImports+`/*.toml"]' -e '/^imports = /d' `+config))
}
