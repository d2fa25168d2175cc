package compile_test

import (
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
)

type mirror struct {
	OverridePath bool `toml:"override_path"`
}

type hostsFile struct {
	Server string
	Host   map[string]mirror
}

func hostsOf(t *testing.T, r *revision.Revision, host string) (hostsFile, string) {
	t.Helper()
	text := fileAt(t, r, "/etc/containerd/certs.d/"+host+"/hosts.toml").Content
	var hosts hostsFile
	if err := toml.Unmarshal(text, &hosts); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return hosts, string(text)
}

func TestMirrorsAreTriedInOrderAndUpstreamNever(t *testing.T) {
	r := controlPlane(t, "registry: {mirrors: {docker.io: ['https://z.test', 'https://a.test/hub/', 'http://m.test:5000']}}")
	hosts, text := hostsOf(t, r, "docker.io")
	expect(t, hosts, hostsFile{"http://m.test:5000", map[string]mirror{"https://z.test": {}, "https://a.test/v2/hub": {OverridePath: true}}})
	if strings.Index(text, "z.test") > strings.Index(text, "a.test") {
		t.Errorf("out of order:\n%s", text)
	}
}

func TestAMirrorsPathThatHasItsV2IsUsedAsWritten(t *testing.T) {
	for _, address := range []string{"https://m.test/v2/hub", "https://m.test/api/docker/hub/v2"} {
		hosts, _ := hostsOf(t, controlPlane(t, "registry: {mirrors: {docker.io: ['"+address+"', 'https://z.test']}}"), "docker.io")
		expect(t, hosts.Host, map[string]mirror{address: {OverridePath: true}})
	}
}

func TestOnlyAnHTTPAddressTurnsTLSOff(t *testing.T) {
	for url, want := range map[string]string{"r.test:5000/a": "https://r.test:5000", "http://r.test:5000/a": "http://r.test:5000"} {
		hosts, _ := hostsOf(t, controlPlane(t, "registry: {url: '"+url+"'}"), "r.test:5000")
		expect(t, hosts.Server, want)
	}
}

func TestANodeHasTheLoginAndPullsPauseBeforehand(t *testing.T) {
	for _, login := range []string{"ana:p:w\n", `{"auths": {"r.test": {"auth": "YW5hOnA6dw=="}}}`} {
		t.Setenv("LOGIN", login)
		r := controlPlane(t, "registry: {url: r.test/a, credentials: {env: LOGIN}}")
		var config struct {
			Auths map[string]struct{ Auth string }
		}
		decodeFile(t, r, paths.RegistryLogin, &config)
		expect(t, config.Auths["r.test"].Auth, "YW5hOnA6dw==")
		expect(t, fileAt(t, r, paths.RegistryLogin).Secret, true)
		expect(t, strings.Contains(strings.Join(r.Images, " "), "r.test/a/pause:"), true)
	}
}

func TestABadLoginOrCAIsRefusedWithoutItsValue(t *testing.T) {
	t.Setenv("VALUE", "MARKER")
	expectReports(t, []report{
		{"login", "registry: {url: r.test, credentials: {env: VALUE}}", "c.yaml:5:27: spec.registry.credentials: variable VALUE is neither USER:PASSWORD nor a Docker config.json with auths"},
		{"CA", "registry: {url: r.test, ca: {env: VALUE}}", "c.yaml:5:27: spec.registry.ca: variable VALUE holds no PEM certificate"},
	})
}
