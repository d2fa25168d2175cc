package compile_test

import "testing"

func TestFilesOfAKnownFormatAreParsed(t *testing.T) {
	file := func(path, content string) string {
		return "node: {files: [{path: " + path + ", content: '" + content + "'}]}"
	}
	const at = "c.yaml:5:18: spec.node.files[0]: "
	expectReports(t, []report{
		{"containerd's", file("/etc/containerd/conf.d/a.toml", "[plugins"), at + "a.toml is not valid TOML (line 1: expected character ] but the document ended here), and containerd would not start; mend it"},
		{"by its name", file("/etc/app.json", "{"), "warning: " + at + "app.json is not valid JSON (unexpected end of JSON input); mend it, unless it is not meant to be"},
		{"a static pod", file("/etc/kubernetes/manifests/web", "a: b: c"), "warning: " + at + "web is not valid YAML (mapping values are not allowed in this context); mend it, unless it is not meant to be"},
		{"good ones", file("/etc/containerd/conf.d/a.toml", "version = 3"), ""},
		{"any other", file("/etc/app.conf", "{"), ""},
		{"an audit policy", apiServer("files: [{name: audit.yaml, flag: audit-policy-file, content: 'a: b: c'}]"),
			"c.yaml:6:25: spec.controlPlane.apiServer.files[0]: audit.yaml is not valid YAML (mapping values are not allowed in this context), and kube-apiserver would not start; mend it"},
		{"a secret is not quoted", "node: {files: [{path: /a.yaml, from: {secret: {name: s, key: k}}}]}\n---\napiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {k: '*hidden'}",
			"warning: " + at + "a.yaml is not valid YAML; mend it, unless it is not meant to be"},
	})
}

func TestKubeletsSettingsAreHeldAgainstItsLimits(t *testing.T) {
	expectReports(t, []report{
		{"more pods than addresses", "node: {kubelet: {maxPods: 300}}",
			"warning: c.yaml:5:20: spec.node.kubelet.maxPods: is more than the 253 addresses that a node has for pods; further pods would wait for ever, so use 253 or less"},
		{"as many", "node: {kubelet: {maxPods: 253}}", ""},
		{"static CPUs with none reserved", "pools: [{name: w, node: {kubelet: {cpuManagerPolicy: static}}}]",
			"c.yaml:5:38: spec.pools[0].node.kubelet.cpuManagerPolicy: kubelet does not start with static unless some CPU is reserved; set reservedSystemCPUs, or cpu under kubeReserved"},
		{"reserved in another block", "node: {kubelet: {kubeReserved: {cpu: 100m}}}\n  pools: [{name: w, node: {kubelet: {cpuManagerPolicy: static}}}]", ""},
		{"reserved by a flag", "node: {kubelet: {cpuManagerPolicy: static}, files: [{path: /etc/default/kubelet, content: KUBELET_EXTRA_ARGS=--reserved-cpus=0}]}", ""},
	})
}

func TestASecondExecStartIsFound(t *testing.T) {
	unit := func(name, content, dropIn string) string {
		return "node: {units: [{name: " + name + content + `, dropIns: [{name: 20-own.conf, content: "[Service]\n` + dropIn + `"}]}]}`
	}
	const (
		at      = "c.yaml:5:18: spec.node.units[0]: "
		second  = " would have a second ExecStart, which systemd takes only with Type=oneshot; put an empty ExecStart= before it"
		service = `, enable: true, content: "[Service]\nExecStart=/bin/a"`
	)
	expectReports(t, []report{
		{"kubelet", unit("kubelet.service", "", "ExecStart=/bin/b"), at + "kubelet.service" + second},
		{"replaced", unit("kubelet.service", "", `ExecStart=\nExecStart=/bin/b`), ""},
		{"one's own", unit("a.service", service, "ExecStart=/bin/b"), at + "a.service" + second},
		{"oneshot", unit("a.service", service, `Type=oneshot\nExecStart=/bin/b`), ""},
		{"the system's", unit("a.service", "", "ExecStart=/bin/b"),
			"warning: " + at + "adds an ExecStart to that of a.service, which systemd takes only with Type=oneshot; to replace it, put an empty ExecStart= before it"},
		{"a refused name brings no false warning", `node: {units: [{name: a, content: "[Install]\nWantedBy=multi-user.target"}]}`,
			`c.yaml:5:19: spec.node.units[0].name: "a" does not end in a unit type; use one of .service, .socket, .timer, .path, .mount, .automount, .swap, .target, .slice, .device`},
	})
}
