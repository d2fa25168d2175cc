package compile

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/node/paths"
	"slipway/internal/node/systemd"
)

const registryCA = registriesDir + "/slipway-ca.crt"

// registry tells containerd where to pull from, and kubelet how to log in.
func (b *builder) registry() {
	registry := b.cluster.Registry
	if registry.CA != nil {
		if registry.CAValue.Known && !x509.NewCertPool().AppendCertsFromPEM(registry.CAValue.Data) {
			b.problems.Errorf(registry.CA.At, "%s holds no PEM certificate", registry.CAValue.Origin)
		}
		b.add(registry.CA.At, b.fileOf(registryCA, registry.CAValue, 0o644))
	}
	hosts := maps.Collect(maps.All(registry.Mirrors))
	if _, isMirrored := hosts[registry.Host()]; registry.URL != "" && !isMirrored {
		hosts[registry.Host()] = spec.Values{"https://" + registry.Host()}
		if registry.Insecure {
			hosts[registry.Host()] = spec.Values{"http://" + registry.Host()}
		}
	}
	for _, host := range slices.Sorted(maps.Keys(hosts)) {
		if len(hosts[host]) > 0 {
			b.addOwn(path.Join(registriesDir, host, "hosts.toml"), hostsFile(hosts[host], registry.CA != nil))
		}
	}
	if registry.Credentials != nil {
		login := registry.Login
		if login.Known {
			login.Data = DockerConfig(registry, b.problems)
		}
		file := b.fileOf(paths.RegistryLogin, login, 0o400)
		file.Restart = []string{systemd.KubeletUnit} // It would go on with the old login for five minutes.
		b.add(registry.Credentials.At, file)
	}
}

// hostsFile makes the last address the server, since without one containerd
// falls back to the real upstream.
func hostsFile(addresses []string, hasCA bool) []byte {
	settings := func(address string) (string, fields) {
		entry := fields{"capabilities": []string{"pull", "resolve"}}
		if hasCA {
			entry["ca"] = registryCA
		}
		if parsed, err := url.Parse(strings.TrimRight(address, "/")); err == nil && parsed.Path != "" {
			entry["override_path"] = true
			if !spec.IsWholeMirrorPath(parsed.Path) {
				parsed.Path = "/v2" + parsed.Path
			}
			parsed.Path = path.Clean(parsed.Path)
			address = parsed.String()
		}
		return address, entry
	}
	server, top := settings(addresses[len(addresses)-1])
	top["server"] = server
	text := must(toml.Marshal(top))
	// containerd tries hosts in the file's order, which one map would lose.
	for _, address := range addresses[:len(addresses)-1] {
		address, entry := settings(address)
		table := must(toml.Marshal(fields{"host": fields{address: entry}}))
		text = append(text, strings.TrimPrefix(string(table), "[host]")...)
	}
	return text
}

// DockerConfig returns the login in the form that kubelet reads.
func DockerConfig(registry spec.Registry, problems *problem.List) []byte {
	login := strings.TrimSpace(string(registry.Login.Data))
	var config struct{ Auths map[string]fields }
	if json.Unmarshal([]byte(login), &config) == nil && len(config.Auths) > 0 {
		maps.DeleteFunc(config.Auths, func(_ string, entry fields) bool { return len(entry) == 0 })
		if len(config.Auths) == 0 {
			problems.Errorf(registry.Credentials.At, "%s leaves its logins to a credential helper, which nodes do not have; give USER:PASSWORD",
				registry.Login.Origin)
		}
		return toJSON(fields{"auths": config.Auths})
	}
	user, password, isPair := strings.Cut(login, ":")
	if !isPair || user == "" || strings.HasPrefix(login, "{") || strings.Contains(login, "\n") {
		problems.Errorf(registry.Credentials.At, "%s is neither USER:PASSWORD nor a Docker config.json with auths", registry.Login.Origin)
	} else if registry.URL == "" {
		problems.Errorf(registry.Credentials.At, "a bare login is for url alone; for mirrors, give a Docker config.json")
	}
	return toJSON(fields{"auths": fields{registry.Host(): fields{
		"username": user, "password": password, "auth": base64.StdEncoding.EncodeToString([]byte(login))}}})
}
