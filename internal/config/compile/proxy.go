package compile

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	core "k8s.io/api/core/v1"

	"slipway/internal/config/spec"
	"slipway/internal/node/paths"
	"slipway/internal/node/systemd"
)

func (b *builder) proxy() {
	proxy := b.node.Proxy
	if proxy == nil {
		return
	}
	direct := slices.Concat([]string{"localhost", "127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "169.254.0.0/16",
		b.revision.Network.PodCIDR, b.revision.Network.ServiceCIDR, ".svc", "." + clusterDomain}, proxy.NoProxy)
	env := map[string]string{}
	for name, value := range map[string]string{"http_proxy": proxy.HTTP, "https_proxy": proxy.HTTPS, "no_proxy": strings.Join(direct, ",")} {
		if value != "" {
			env[name], env[strings.ToUpper(name)] = value, value
		}
	}
	b.revision.Env = env
	var settings systemd.File
	for _, name := range slices.Sorted(maps.Keys(env)) {
		settings = append(settings, systemd.Section("Service", "Environment", systemd.Literal(strconv.Quote(name+"="+env[name])))...)
	}
	readers := []string{systemd.ContainerdUnit, systemd.KubeletUnit}
	if proxy.Credentials != nil {
		b.proxyLogin(proxy, readers)
		// Its variables win. Any user of the node could read those of the unit itself.
		settings = append(settings, systemd.Section("Service", "EnvironmentFile", paths.ProxyLogin)...)
	}
	for _, unit := range readers {
		b.addDropIn(unit, "00-slipway-proxy.conf", []string{unit}, settings)
	}
}

// proxyLogin adds the proxy's addresses with the login in them, as a secret file.
func (b *builder) proxyLogin(proxy *spec.Proxy, readers []string) {
	login := proxy.Login
	line := strings.TrimSuffix(string(login.Data), "\n")
	user, password, isPair := strings.Cut(line, ":")
	if login.Known && (!isPair || user == "" || strings.Contains(line, "\n")) {
		b.problems.Errorf(proxy.Credentials.At, "%s is not USER:PASSWORD on one line", login.Origin)
	}
	login.Data = nil
	for _, name := range []string{"http_proxy", "https_proxy"} {
		if address, err := url.Parse(b.revision.Env[name]); err == nil && address.Host != "" {
			// Escaping leaves nothing that systemd would take for a quote.
			withLogin := url.URL{Scheme: address.Scheme, User: url.UserPassword(user, password), Host: address.Host}
			login.Data = fmt.Appendf(login.Data, "%s=%s\n%s=%[2]s\n", name, withLogin.String(), strings.ToUpper(name))
		}
	}
	file := b.fileOf(paths.ProxyLogin, login, 0o400)
	file.Restart = readers
	b.add(proxy.Credentials.At, file)
	apiServer := b.cluster.ControlPlane.APIServer
	if b.revision.IsControlPlane() && (b.cluster.Authentication.AWS != nil || apiServer.Args["oidc-issuer-url"] != nil) {
		b.problems.Warnf(proxy.Credentials.At, "sign-in calls out from the control plane's pods, which get no login; let the proxy admit those nodes by address")
	}
}

// envList returns the proxy settings as a container's env.
func (b *builder) envList() []core.EnvVar {
	var list []core.EnvVar
	for _, name := range slices.Sorted(maps.Keys(b.revision.Env)) {
		list = append(list, core.EnvVar{Name: name, Value: b.revision.Env[name]})
	}
	return list
}
