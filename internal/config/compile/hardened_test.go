package compile_test

import "testing"

const hardened = "security: {profile: hardened}\n  "

func TestTheSpecWinsOverTheProfile(t *testing.T) {
	const own = "/etc/slipway/kube-apiserver/"
	for _, c := range []struct {
		name, apiServer, flag string
		want                  []string
	}{
		{"nothing said", "{}", "audit-log-maxage", []string{"30"}},
		{"a flag", "{args: {audit-log-maxage: '7'}}", "audit-log-maxage", []string{"7"}},
		{"no policy", "{}", "audit-policy-file", []string{own + "slipway-audit-policy.yaml"}},
		{"a policy", "{files: [{name: a.yaml, flag: audit-policy-file, content: '{apiVersion: audit.k8s.io/v1, kind: Policy, rules: [{level: None}]}'}]}",
			"audit-policy-file", []string{own + "a.yaml"}},
		{"no sign-in", "{}", "authentication-config", []string{own + "slipway-authentication.yaml"}},
		{"OIDC by flags", "{args: {oidc-issuer-url: 'https://id.example', oidc-client-id: k8s}}", "authentication-config", nil},
		{"no plugins", "{}", "enable-admission-plugins", []string{"NodeRestriction,DenyServiceExternalIPs,EventRateLimit"}},
		{"plugins", "{args: {enable-admission-plugins: AlwaysPullImages}}", "enable-admission-plugins", []string{"NodeRestriction,AlwaysPullImages"}},
		{"a plugin turned off", "{args: {disable-admission-plugins: DenyServiceExternalIPs}}", "enable-admission-plugins", []string{"NodeRestriction,EventRateLimit"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			expect(t, apiServerOf(t, controlPlane(t, hardened+"controlPlane: {apiServer: "+c.apiServer+"}")).flag(c.flag), c.want)
		})
	}
}

func TestAKubeletFieldWinsOverTheProfile(t *testing.T) {
	type settings struct {
		PodPidsLimit   int
		SeccompDefault bool
	}
	for fields, want := range map[string]settings{
		"security: {profile: standard}": {},
		hardened:                        {4096, true},
		hardened + "node: {kubelet: {seccompDefault: false}}": {4096, false},
	} {
		var got settings
		decodeFile(t, controlPlane(t, fields), "/var/lib/kubelet/config.yaml", &got)
		expect(t, got, want)
	}
}
