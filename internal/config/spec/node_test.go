package spec_test

import (
	"testing"

	"slipway/internal/config/spec"
)

func withMode(mode string) string {
	return "node: {files: [{path: /a, content: x, mode: " + mode + "}]}"
}

func TestOctalModesAgree(t *testing.T) {
	for text, want := range map[string]spec.Mode{"0644": 0o644, "0o644": 0o644, `"0644"`: 0o644, `"644"`: 0o644, "04755": 0o4755, "0000": 0} {
		if got := *mustLoad(t, withMode(text)).Cluster.Spec.Node.Files[0].Mode; got != want {
			t.Errorf("%s: got %o, want %o", text, got, want)
		}
	}
}

func TestBadFilesAreRefused(t *testing.T) {
	expectRefusals(t, []refusal{
		{"bare octal mode", withMode("644"), `<stdin>:5:41: spec.node.files[0].mode: 644 is ambiguous, as it may be octal or decimal; write an octal string such as "0644"`},
		{"decimal mode", withMode("420"), `<stdin>:5:41: spec.node.files[0].mode: 420 is ambiguous, as it may be octal or decimal; write an octal string such as "0644"`},
		{"no mode", withMode("0689"), `<stdin>:5:41: spec.node.files[0].mode: "0689" is not a mode; write an octal string such as "0644"`},
		{"dots", "node: {files: [{path: /a/../b, content: x}]}", `<stdin>:5:19: spec.node.files[0].path: "/a/../b" holds .. or a control character; write the plain path`},
		{"directory", "node: {files: [{path: /a/, content: x}]}", `<stdin>:5:19: spec.node.files[0].path: "/a/" ends in a slash; name a file`},
		{"one path in two spellings", "node: {files: [{path: /a/b, content: x}, {path: /a//b, content: x}]}", "<stdin>:5:45: spec.node.files[1].path: duplicate file /a/b; the first is at <stdin>:5:19"},
		{"no content", "node: {files: [{path: /a}]}", "<stdin>:5:18: spec.node.files[0]: needs one of content, from"},
		{"two sources", "node: {files: [{path: /a, from: {file: a, env: A}}]}", "<stdin>:5:29: spec.node.files[0].from: has file and env; keep one"},
		{"no key", "node: {files: [{path: /a, from: {secret: {name: a}}}]}", "<stdin>:5:36: spec.node.files[0].from.secret.key: is required"},
		{"owner", "node: {files: [{path: /a, content: x, owner: 'a:'}]}", `<stdin>:5:41: spec.node.files[0].owner: "a:" is not an owner; write one like "65534:65534" or "nobody"`},
	})
}

func TestBadUnitsAndMountsAreRefused(t *testing.T) {
	expectRefusals(t, []refusal{
		{"name", "node: {units: [{name: my app.service}]}", `<stdin>:5:19: spec.node.units[0].name: "my app.service" is not a unit name; use only letters, digits and : _ . \ - @`},
		{"the agent", "node: {units: [{name: slipway-agent.service, mask: true}]}", "<stdin>:5:19: spec.node.units[0].name: slipway-agent.service is Slipway's own and cannot be changed"},
		{"masked and enabled", "node: {units: [{name: a.service, mask: true, enable: true}]}", "<stdin>:5:36: spec.node.units[0].mask: a masked unit can have no content and cannot be enabled; keep one"},
		{"drop-in name", "node: {units: [{name: a.service, dropIns: [{name: limits, content: x}]}]}", `<stdin>:5:47: spec.node.units[0].dropIns[0].name: systemd would ignore "limits"; end the name in .conf`},
		{"EFS id", "node: {mounts: [{path: /mnt, efs: fs-12}]}", `<stdin>:5:32: spec.node.mounts[0].efs: "fs-12" is not an EFS id; write one like fs-0123456789abcdef0`},
		{"EFS with no region", "node: {mounts: [{path: /mnt, efs: fs-01234567}]}", "<stdin>:5:32: spec.node.mounts[0].efs: needs a region, which this provider does not have; add region, or write the file system's DNS name"},
		{"two lines", `node: {mounts: [{path: /mnt, what: "a\nb"}]}`, "<stdin>:5:32: spec.node.mounts[0].what: must be one line, with no control character and no backslash at its end"},
	})
}

func TestBadHooksAndSystemSettingsAreRefused(t *testing.T) {
	expectRefusals(t, []refusal{
		{"stage", "node: {hooks: [{name: a, script: x, stage: afterjoin}]}", `<stdin>:5:39: spec.node.hooks[0].stage: unknown value "afterjoin"; did you mean afterJoin?`},
		{"two hooks of one name", "node: {hooks: [{name: a, script: x}, {name: a, script: y}]}", "<stdin>:5:41: spec.node.hooks[1].name: duplicate hook a; the first is at <stdin>:5:19"},
		{"variable", "node: {hooks: [{name: a, script: x, env: {1A: b}}]}", "<stdin>:5:45: spec.node.hooks[0].env.1A: is not a variable's name; use letters, digits and _, and start with no digit"},
		{"secret cloud-config", "node: {userData: [{name: a, type: text/cloud-config, from: {env: A}}]}", "<stdin>:5:31: spec.node.userData[0].type: a text/cloud-config part from a secret would put it in user data; only text/x-shellscript can be secret"},
		{"kubelet field", "node: {kubelet: {maxPod: 60}}", "<stdin>:5:20: spec.node.kubelet.maxPod: unknown field; did you mean maxPods?"},
		{"kubelet value", "node: {kubelet: {maxPods: many}}", `<stdin>:5:20: spec.node.kubelet.maxPods: "many" is not a value that kubelet takes here; it wants int32`},
		{"own kubelet field", "node: {kubelet: {cgroupDriver: cgroupfs}}", "<stdin>:5:20: spec.node.kubelet.cgroupDriver: is set by Slipway; remove it"},
		{"sysctl", "node: {sysctls: {somaxconn: 1}}", "<stdin>:5:20: spec.node.sysctls.somaxconn: is not a kernel setting's name; write one like net.core.somaxconn"},
		{"package", "node: {packages: [jq curl]}", `<stdin>:5:21: spec.node.packages[0]: "jq curl" is not a package; write one like jq or jq=1.7.1-6`},
		{"proxy login", "node: {proxy: {http: 'http://ana:MARKER@p.test'}}", "<stdin>:5:18: spec.node.proxy.http: holds a login, which would show in plans and pods; give USER:PASSWORD from a secret source under credentials"},
	})
}
