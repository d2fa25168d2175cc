//go:build e2e

package e2e

// refusals are mistakes that show before any node is touched.
func refusals() []faultCase {
	return []faultCase{
		{name: "FieldMisspelt", want: invalid, patch: workerPatch("hoks: []"), cause: "hoks: unknown field"},
		{name: "KubeletFieldMisspelt", want: invalid, patch: kubeletPatch("maxPod: 50"), cause: "maxPod: unknown field"},
		{name: "KubeletValueOfWrongType", want: invalid, patch: kubeletPatch("maxPods: many"),
			cause: "maxPods: .*not a value that kubelet takes"},
		{name: "KubeletMasked", want: invalid, patch: workerPatch("units: [{name: kubelet.service, mask: true}]"),
			cause: "cannot run without kubelet"},
		{name: "ContainerdDisabled", want: invalid, patch: workerPatch("units: [{name: containerd.service, enable: false}]"),
			cause: "cannot run without containerd"},
		{name: "UnitFileEmpty", want: invalid, patch: workerPatch(`units: [{name: app.service, content: ""}]`), cause: "unit file is empty"},
		{name: "DropInThatSystemdIgnores", want: invalid, cause: `end the name in \.conf`,
			patch: workerPatch(`units: [{name: kubelet.service, dropIns: [{name: ours, content: "[Service]\nNice=1\n"}]}]`)},
		{name: "FileOverTheClusterCA", want: invalid, patch: workerPatch(fileField("/etc/kubernetes/pki/ca.crt", "ours")),
			cause: "managed by Slipway"},
		{name: "FileModeAmbiguous", want: invalid, patch: workerPatch("files: [{path: /etc/app.conf, content: a, mode: 644}]"),
			cause: "644 is ambiguous"},
		{name: "FileSourceMissing", want: invalid, patch: workerPatch("files: [{path: /etc/app.conf, from: {file: nowhere.conf}}]"),
			cause: `nowhere\.conf`},
		{name: "SecretSourceMissing", want: refused, cause: "no-such-secret",
			patch: workerPatch("files: [{path: /etc/token, from: {secret: {name: no-such-secret, key: token}}}]")},
		{name: "MountOverTheAgent", want: invalid, patch: workerPatch("mounts: [{path: /var/lib, what: tmpfs, type: tmpfs}]"),
			cause: "would hide"},
		{name: "SnippetMissing", want: invalid, patch: workerPatch("snippets: [monitoring]"), cause: `no Snippet "monitoring"`},
		{name: "HostAddressMalformed", want: invalid, patch: workerPatch("hosts: [{ip: 10.0.0, hostnames: db}]"), cause: "not an IP address"},
		{name: "TaintEffectMisspelt", want: invalid, patch: poolPatch(`taints: ["a=b:NoShedule"]`), cause: "unknown effect"},
		{name: "EvenControlPlane", want: invalid, patch: "controlPlane: {count: 2}", cause: "quorum"},
		{name: "ServiceRangeChanged", want: refused, patch: "kubernetes: {serviceCIDR: 10.100.0.0/16}", cause: "serviceCIDR: cannot change"},
		{name: "PodRangeChanged", want: refused, patch: "kubernetes: {podCIDR: 10.200.0.0/16}", cause: "podCIDR: cannot change"},
		{name: "CertificatesTooShortLived", want: invalid, patch: "kubernetes: {certificateLifetime: 10s}", cause: "no time to renew"},
		{name: "AuthorizationWithoutNode", want: invalid, patch: apiServerArgs("authorization-mode: RBAC"), cause: "must list Node and RBAC"},
		{name: "NodeRestrictionOff", want: invalid, patch: apiServerArgs("disable-admission-plugins: NodeRestriction"),
			cause: "cannot be disabled"},
		{name: "AnonymousProbesRefused", want: invalid, patch: apiServerArgs("anonymous-auth: false"), cause: "kubelet's probes"},
		{name: "APIServerPortMoved", want: invalid, patch: apiServerArgs("secure-port: 8443"), cause: "secure-port is set by Slipway"},
		{name: "FlagNamesAnUnseenFile", want: invalid, patch: apiServerArgs("oidc-ca-file: /srv/ca.pem"),
			cause: "not visible inside kube-apiserver"},
	}
}
