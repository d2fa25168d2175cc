package compile_test

import "testing"

func TestFilesKeepTheirBytesAndSecretsArePrivate(t *testing.T) {
	r := controlPlane(t, `node:
    files:
      - {path: /plain, from: {file: data}}
      - {path: /secret, from: {secretFile: data}}
      - {path: /shared, from: {secretFile: data}, mode: 0440}
-- data --
`+"\ufeffa\r\n\xff\n")
	for path, mode := range map[string]uint32{"/plain": 0o644, "/secret": 0o400, "/shared": 0o440} {
		expect(t, fileAt(t, r, path).Mode, mode)
		expect(t, string(fileAt(t, r, path).Content), "\ufeffa\r\n\xff\n")
	}
}

func TestPathsThatClashAreRefused(t *testing.T) {
	file := func(path string) string { return "node: {files: [{path: " + path + ", content: x}]}" }
	expectReports(t, []report{
		{"Slipway's file", file("/etc/containerd/config.toml"), "c.yaml:5:19: spec.node.files[0].path: /etc/containerd/config.toml is also written by Slipway itself; put your settings in /etc/containerd/conf.d/NAME.toml"},
		{"Slipway's directory", file("/etc/containerd"), "c.yaml:5:19: spec.node.files[0].path: /etc/containerd must be a directory for /etc/containerd/config.toml, which clashes with Slipway itself; move one of them"},
		{"the CA", file("/etc/kubernetes/pki/ca.key"), "c.yaml:5:19: spec.node.files[0].path: /etc/kubernetes/pki/ca.key is managed by Slipway or the kernel; choose another path"},
		{"a manifest", file("/etc/kubernetes/manifests/etcd.yaml"), "c.yaml:5:19: spec.node.files[0].path: /etc/kubernetes/manifests/etcd.yaml is managed by Slipway or the kernel; choose another path"},
		{"a unit as a file", file("/etc/systemd/system/a.service"), "warning: c.yaml:5:19: spec.node.files[0].path: is a unit, but a file is neither checked nor started; declare it under units"},
		{"a file where a directory must be", file("/a") + "\n  pools: [{name: a, " + file("/a/b") + "}]", "c.yaml:6:37: spec.pools[0].node.files[0].path: /a must be a directory for /a/b, which clashes with the entry at c.yaml:5:19; move one of them"},
		{"under a mount", file("/mnt/a") + "\n  controlPlane: {node: {mounts: [{path: /mnt, what: tmpfs}]}}", "c.yaml:5:19: spec.node.files[0].path: the mount at /mnt would hide /mnt/a, which clashes with the entry at c.yaml:6:35; write it with a hook, or move one of them"},
		{"EFS over the agent", "node: {mounts: [{path: /var/lib/slipway, efs: fs-01234567, region: eu-west-1}]}", "c.yaml:5:20: spec.node.mounts[0].path: would hide the agent's own files; mount a narrower path"},
		{"a mount over the agent", "node: {mounts: [{path: /var/lib, what: tmpfs}]}", `c.yaml:5:20: spec.node.mounts[0].path: would hide the agent's own files; mount a narrower path
c.yaml:5:20: spec.node.mounts[0].path: the mount at /var/lib would hide /var/lib/kubelet/config.yaml, which clashes with Slipway itself; write it with a hook, or move one of them`},
	})
}
