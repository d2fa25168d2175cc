package compile_test

import "testing"

func TestConfigFilesThatWouldStopTheAPIServerAreRefused(t *testing.T) {
	const (
		authz   = "files: [{name: authz.yaml, flag: authorization-config, from: {file: authz.yaml}}, {name: opa, content: x}]"
		basic   = "-- authz.yaml --\nauthorizers:\n  - type: Node\n  - type: RBAC\n"
		webhook = basic + "  - type: Webhook\n    webhook: {connectionInfo: {kubeConfigFile: "
		kms     = "files: [{name: kms.yaml, flag: encryption-provider-config, from: {file: kms.yaml}}]"
		socket  = "-- kms.yaml --\nresources:\n  - providers:\n      - kms: {endpoint: 'unix:///run/kms/kms.sock'}\n"
	)
	expectReports(t, []report{
		{"declared kubeConfigFile", apiServer(authz) + webhook + "/etc/slipway/kube-apiserver/opa}}", ""},
		{"invisible kubeConfigFile", apiServer(authz) + webhook + "/srv/opa}}", "authz.yaml:5:32: authorizers[2].webhook.connectionInfo.kubeConfigFile: /srv/opa is not visible inside kube-apiserver; declare it under files, and name it as /etc/slipway/kube-apiserver/opa"},
		{"no Node or RBAC", apiServer(authz) + "-- authz.yaml --\nauthorizers: [{type: AlwaysAllow}]", `authz.yaml:1:1: authorizers: has no authorizer of type Node, without which no node can work; add {type: Node, name: node}
authz.yaml:1:1: authorizers: has no authorizer of type RBAC, without which no node can work; add {type: RBAC, name: rbac}`},
		{"empty", apiServer(authz) + "-- authz.yaml --\n", "c.yaml:6:25: spec.controlPlane.apiServer.files[0]: is empty, and kube-apiserver does not start with an empty authorization-config"},
		{"with authorization-mode", apiServer("args: {authorization-mode: 'Node,RBAC'}, "+authz) + basic, "c.yaml:6:24: spec.controlPlane.apiServer.args.authorization-mode: authorization-mode conflicts with authorization-config at c.yaml:6:85; move the setting into that file"},
		{"with OIDC flags", apiServer("args: {oidc-client-id: a}, files: [{name: a, flag: authentication-config, content: 'jwt: []'}]"), "c.yaml:6:24: spec.controlPlane.apiServer.args.oidc-client-id: oidc-client-id conflicts with authentication-config at c.yaml:6:62; move the setting into that file"},
		{"mounted socket", apiServer(kms+", extraVolumes: [{hostPath: /run/kms}]") + socket, ""},
		{"invisible socket", apiServer(kms) + socket, "kms.yaml:3:15: resources[0].providers[0].kms.endpoint: /run/kms/kms.sock is not visible inside kube-apiserver; add its directory under extraVolumes"},
	})
}
