package compile

import (
	_ "embed"
	"maps"
	"slices"
	"strings"

	"slipway/internal/config/spec"
	"slipway/internal/node/versions"
)

// The hardened profile is settings that a user could have written, so they take the same path and the same checks.

//go:embed audit-policy.yaml
var auditPolicy []byte

// strongCiphers are for TLS 1.2; those of 1.3 are not chosen.
var strongCiphers = []string{
	"TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256", "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384", "TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305",
	"TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256", "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384", "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305"}

// withProfile returns a component's settings over those of the profile.
func (b *builder) withProfile(name string, declared *spec.Component) *spec.Component {
	if !b.cluster.Security.IsHardened() {
		return declared
	}
	args := map[string]spec.Values{"profiling": {"false"}, "tls-cipher-suites": {strings.Join(strongCiphers, ",")}}
	merged := *declared
	switch name {
	case versions.APIServer:
		merged.Files = slices.Concat(declared.Files, hardenAPIServer(declared, args))
	case versions.ControllerManager:
		args["terminated-pod-gc-threshold"] = spec.Values{"1000"}
	}
	maps.DeleteFunc(args, func(flag string, _ spec.Values) bool { return declared.Sets(flag) })
	maps.Copy(args, declared.Args)
	merged.Args = args
	return &merged
}

// hardenAPIServer adds to its flags, and returns its files.
func hardenAPIServer(declared *spec.Component, args map[string]spec.Values) (files []spec.ComponentFile) {
	add := func(name, flag string, content []byte) {
		files = append(files, spec.ComponentFile{Name: name, Flag: flag, Body: spec.Body{Value: spec.Value{Data: content, Known: true}}})
	}
	maps.Copy(args, map[string]spec.Values{
		"kubelet-certificate-authority": {clusterCA}, "service-account-extend-token-expiration": {"false"},
		"audit-log-path": {"/var/log/kubernetes/audit.log"}, "audit-log-maxage": {"30"}, "audit-log-maxbackup": {"10"}, "audit-log-maxsize": {"100"}})
	if !declared.Sets("audit-policy-file") {
		add("slipway-audit-policy.yaml", "audit-policy-file", auditPolicy)
	}
	// The flag anonymous-auth would shut kubelet's probes out too.
	hasOIDC := slices.ContainsFunc(declared.Flags(), func(flag string) bool { return strings.HasPrefix(flag, "oidc-") })
	if !declared.Sets("authentication-config") && !declared.Sets("anonymous-auth") && !hasOIDC {
		add("slipway-authentication.yaml", "authentication-config",
			toYAML(fields{"apiVersion": "apiserver.config.k8s.io/v1beta1", "kind": "AuthenticationConfiguration",
				"anonymous": fields{"enabled": true, "conditions": []fields{{"path": "/healthz"}, {"path": "/livez"}, {"path": "/readyz"}}}}))
	}
	if declared.Sets("enable-admission-plugins") {
		return files
	}
	plugins := []string{"DenyServiceExternalIPs"}
	if !declared.Sets("admission-control-config-file") {
		plugins = append(plugins, "EventRateLimit")
		limits := fields{"apiVersion": "eventratelimit.admission.k8s.io/v1alpha1", "kind": "Configuration",
			"limits": []fields{{"type": "Server", "qps": 5000, "burst": 20000}, {"type": "Namespace", "qps": 100, "burst": 1000, "cacheSize": 4096}}}
		add("slipway-admission.yaml", "admission-control-config-file",
			toYAML(fields{"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AdmissionConfiguration",
				"plugins": []fields{{"name": "EventRateLimit", "configuration": limits}}}))
	}
	disabled := strings.Split(strings.Join(declared.Args["disable-admission-plugins"], ","), ",")
	args["enable-admission-plugins"] = spec.Values{strings.Join(slices.DeleteFunc(plugins, func(name string) bool { return slices.Contains(disabled, name) }), ",")}
	return files
}

// hardenedKubelet spells some of kubelet's defaults out, as an auditor reads the file.
func (b *builder) hardenedKubelet() fields {
	if !b.cluster.Security.IsHardened() {
		return fields{}
	}
	return fields{"authentication": fields{"anonymous": fields{"enabled": false}}, "authorization": fields{"mode": "Webhook"}, "readOnlyPort": 0,
		"tlsCipherSuites": strongCiphers, "podPidsLimit": 4096, "seccompDefault": true}
}
