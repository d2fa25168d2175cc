package compile_test

import "testing"

func apiServer(fields string) string { return "controlPlane:\n    apiServer: {" + fields + "}\n" }

func TestAComponentFileIsWrittenMountedAndNamed(t *testing.T) {
	const dir = "/etc/slipway/kube-apiserver"
	r := controlPlane(t, apiServer("args: {audit-log-path: /var/log/kubernetes/audit.log}, files: [{name: audit.yaml, flag: audit-policy-file, content: x}]"))
	expect(t, fileAt(t, r, dir+"/audit.yaml").Mode, 0o400)
	pod := apiServerOf(t, r)
	expect(t, pod.flag("audit-policy-file"), []string{dir + "/audit.yaml"})
	expect(t, pod.ExtraVolumes, []kubeadmVolume{{dir, dir, "DirectoryOrCreate", true}, {"/var/log/kubernetes", "/var/log/kubernetes", "DirectoryOrCreate", false}})
}

func TestNodeRestrictionStaysOn(t *testing.T) {
	for _, plugins := range []string{"AlwaysPullImages", "[AlwaysPullImages, NodeRestriction]"} {
		pod := apiServerOf(t, controlPlane(t, apiServer("args: {enable-admission-plugins: "+plugins+"}")))
		expect(t, pod.flag("enable-admission-plugins"), []string{"NodeRestriction,AlwaysPullImages"})
	}
}

func TestFlagsRepeatAndAreNotExpandedByKubelet(t *testing.T) {
	pod := apiServerOf(t, controlPlane(t, apiServer(`args: {api-audiences: ['$(HOME)', 'a$$b', '$c "d" 5%', 1.10]}`)))
	expect(t, pod.flag("api-audiences"), []string{"$$(HOME)", "a$$$$b", `$c "d" 5%`, "1.10"})
}

func TestFlagsThatWouldStopTheAPIServerAreRefused(t *testing.T) {
	expectReports(t, []report{
		{"invisible path", apiServer("args: {audit-policy-file: /srv/audit.yaml}"), "c.yaml:6:24: spec.controlPlane.apiServer.args.audit-policy-file: /srv/audit.yaml is not visible inside kube-apiserver; declare it under files with `flag: audit-policy-file`"},
		{"path in an extra volume", apiServer("args: {audit-policy-file: /srv/audit.yaml}, extraVolumes: [{hostPath: /srv}]"), ""},
		{"undeclared sibling", apiServer("args: {oidc-ca-file: /etc/slipway/kube-apiserver/b}, files: [{name: a, content: x}]"), "c.yaml:6:24: spec.controlPlane.apiServer.args.oidc-ca-file: /etc/slipway/kube-apiserver/b is not visible inside kube-apiserver; declare it under files with `flag: oidc-ca-file`"},
		{"the scheduler sees no CAs", "controlPlane: {scheduler: {args: {config: /etc/ssl/certs/a}}}", "c.yaml:5:37: spec.controlPlane.scheduler.args.config: /etc/ssl/certs/a is not visible inside kube-scheduler; declare it under files with `flag: config`"},
		{"set twice", apiServer("args: {oidc-ca-file: a}, files: [{name: a, flag: oidc-ca-file, content: x}]"), "c.yaml:6:24: spec.controlPlane.apiServer.args.oidc-ca-file: is also set by the file at c.yaml:6:60; keep one"},
		{"Slipway's own", apiServer("args: {service-cluster-ip-range: 10.0.0.0/16}"), "c.yaml:6:24: spec.controlPlane.apiServer.args.service-cluster-ip-range: service-cluster-ip-range is set by Slipway; set spec.kubernetes.serviceCIDR"},
		{"no RBAC", apiServer("args: {authorization-mode: Node}"), "c.yaml:6:24: spec.controlPlane.apiServer.args.authorization-mode: must list Node and RBAC, or no node can work"},
		{"webhook with no file", apiServer("args: {authorization-mode: 'Node,RBAC,Webhook'}"), "c.yaml:6:24: spec.controlPlane.apiServer.args.authorization-mode: lists Webhook, which needs a kubeconfig; declare it under files with `flag: authorization-webhook-config-file`"},
		{"file with no webhook", apiServer("files: [{name: a, flag: authorization-webhook-config-file, content: x}]"), "c.yaml:6:35: spec.controlPlane.apiServer.files[0].flag: needs Webhook in authorization-mode; add authorization-mode: Node,RBAC,Webhook"},
		{"NodeRestriction off", apiServer("args: {disable-admission-plugins: NodeRestriction}"), "c.yaml:6:24: spec.controlPlane.apiServer.args.disable-admission-plugins: NodeRestriction keeps each node to its own pool and cannot be disabled"},
		{"probes refused", apiServer("args: {anonymous-auth: False}"), "c.yaml:6:24: spec.controlPlane.apiServer.args.anonymous-auth: would fail kubelet's probes of the API server; limit anonymous requests to /livez and /readyz with authentication-config"},
		{"relative log", apiServer("args: {audit-log-path: audit.log}"), "c.yaml:6:24: spec.controlPlane.apiServer.args.audit-log-path: must be an absolute path, or - for the pod's log"},
		{"log in /etc", apiServer("args: {audit-log-path: /etc/audit.log}"), "c.yaml:6:24: spec.controlPlane.apiServer.args.audit-log-path: mounting /etc would hide the pod's own files; use a path like /var/log/kubernetes/audit.log"},
		{"read-only log", apiServer("args: {audit-log-path: /logs/a}, extraVolumes: [{hostPath: /logs}]"), "c.yaml:6:24: spec.controlPlane.apiServer.args.audit-log-path: /logs is read-only inside kube-apiserver; choose another path, or set readOnly: false"},
		{"volume over the keys", apiServer("extraVolumes: [{hostPath: /etc/kubernetes}]"), "c.yaml:6:32: spec.controlPlane.apiServer.extraVolumes[0].mountPath: /etc/kubernetes/pki is mounted in kube-apiserver already; choose a path beside or below it"},
	})
}
