package compile

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"slipway/internal/config/problem"
	"slipway/internal/node/paths"
	"slipway/internal/node/versions"
)

// logFlags name a file that the component writes.
var logFlags = []string{"audit-log-path"}

// fileFlags name a file, besides those that end in -file or kubeconfig.
var fileFlags = []string{"authentication-config", "authorization-config", "encryption-provider-config", "config", "cloud-config",
	"kubelet-certificate-authority", "kubelet-client-certificate", "kubelet-client-key", "etcd-cafile", "etcd-certfile", "etcd-keyfile"}

// ownFlags are those that nodes cannot be joined or judged without, and what to use instead.
var ownFlags = map[string]string{
	"secure-port":              "remove it",
	"advertise-address":        "remove it, as it differs from node to node",
	"etcd-servers":             "remove it",
	"service-cluster-ip-range": "set spec.kubernetes.serviceCIDR",
	"cluster-cidr":             "set spec.kubernetes.podCIDR",
	"cluster-signing-duration": "set spec.kubernetes.certificateLifetime",
	"tls-cert-file":            "serve a certificate of your own with tls-sni-cert-key",
	"tls-private-key-file":     "serve a certificate of your own with tls-sni-cert-key",
}

// conflicts holds, for a flag, the prefixes of those that it rules out.
var conflicts = map[string][]string{
	"authorization-config":  {"authorization-mode", "authorization-webhook-"},
	"authentication-config": {"oidc-"},
}

func (b *builder) checkFlags(p *pod, flags []flag) {
	for _, f := range flags {
		if advice, isOwn := ownFlags[f.name]; isOwn {
			b.problems.Errorf(f.at, "%s is set by Slipway; %s", f.name, advice)
			continue
		}
		for _, other := range flags {
			if slices.ContainsFunc(conflicts[other.name], func(prefix string) bool { return strings.HasPrefix(f.name, prefix) }) {
				b.problems.Errorf(f.at, "%s conflicts with %s at %s; move the setting into that file", f.name, other.name, other.at)
			}
		}
		for _, file := range pathsIn(f) {
			b.checkVisible(p, file, f.at, "declare it under files with `flag: "+f.name+"`")
		}
		if v := p.volumeOf(f.value); slices.Contains(logFlags, f.name) && v != nil && v.ReadOnly {
			b.problems.Errorf(f.at, "%s is read-only inside %s; choose another path, or set readOnly: false", v.MountPath, p.name)
		} else if slices.Contains(logFlags, f.name) && v == nil && f.value != "-" && f.value != "" {
			b.problems.Errorf(f.at, "must be an absolute path, or - for the pod's log")
		}
		b.checkFlagFormat(p, f)
		if p.name == versions.APIServer {
			b.checkAPIServerFlag(p, f, flags)
		}
	}
}

func pathsIn(f flag) []string {
	switch {
	case f.value == "":
		return nil
	case f.name == "tls-sni-cert-key":
		pair, _, _ := strings.Cut(f.value, ":")
		return strings.Split(pair, ",")
	case strings.HasSuffix(f.name, "-file"), strings.HasSuffix(f.name, "kubeconfig"), slices.Contains(fileFlags, f.name):
		return []string{f.value}
	default:
		return nil
	}
}

func (b *builder) checkVisible(p *pod, file string, at problem.Place, advice string) {
	_, isDeclared := b.revision.File(path.Clean(file))
	if p.volumeOf(file) == nil || (paths.Within(file, componentDir(p.name)) && !isDeclared) {
		b.problems.Errorf(at, "%s is not visible inside %s; %s", file, p.name, advice)
	}
}

func (b *builder) checkAPIServerFlag(p *pod, f flag, flags []flag) {
	switch values := strings.Split(f.value, ","); f.name {
	case "authorization-mode":
		if modes := valuesOf(flags, f.name); !slices.Contains(modes, "Node") || !slices.Contains(modes, "RBAC") {
			b.problems.Errorf(f.at, "must list Node and RBAC, or no node can work")
		} else if slices.Contains(modes, "Webhook") && valuesOf(flags, "authorization-webhook-config-file") == nil {
			b.problems.Errorf(f.at, "lists Webhook, which needs a kubeconfig; declare it under files with `flag: authorization-webhook-config-file`")
		}
	case "disable-admission-plugins":
		if slices.Contains(values, "NodeRestriction") {
			b.problems.Errorf(f.at, "NodeRestriction keeps each node to its own pool and cannot be disabled")
		}
	case "authorization-webhook-config-file":
		if !slices.Contains(valuesOf(flags, "authorization-mode"), "Webhook") && valuesOf(flags, "authorization-config") == nil {
			b.problems.Errorf(f.at, "needs Webhook in authorization-mode; add authorization-mode: Node,RBAC,Webhook")
		}
	case "anonymous-auth":
		if allowed, err := strconv.ParseBool(f.value); err == nil && !allowed {
			b.problems.Errorf(f.at, "would fail kubelet's probes of the API server; limit anonymous requests to /livez and /readyz with authentication-config")
		}
	case "authorization-config", "authentication-config", "encryption-provider-config":
		b.checkConfigFile(p, f, flags)
	}
}

func valuesOf(flags []flag, name string) []string {
	var values []string
	for _, f := range flags {
		if f.name == name {
			values = append(values, strings.Split(f.value, ",")...)
		}
	}
	return values
}
