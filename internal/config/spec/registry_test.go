package spec_test

import "testing"

func TestBadRegistrySettingsAreRefused(t *testing.T) {
	expectRefusals(t, []refusal{
		{"no host", "registry: {url: mirror/k8s}", `<stdin>:5:14: spec.registry.url: "mirror/k8s" is not a registry address; write one like registry.example.com:5000/mirror, in lower case`},
		{"port", "registry: {url: 'r.test:99999'}", `<stdin>:5:14: spec.registry.url: "r.test:99999" is not a registry address; write one like registry.example.com:5000/mirror, in lower case`},
		{"upper case", "registry: {url: r.test/Mirror}", `<stdin>:5:14: spec.registry.url: "r.test/Mirror" is not a registry address; write one like registry.example.com:5000/mirror, in lower case`},
		{"scheme", "registry: {url: 'oci://r.test'}", `<stdin>:5:14: spec.registry.url: "oci://r.test" is not a registry address; write one like registry.example.com:5000/mirror, in lower case`},
		{"a login is not quoted", "registry: {url: 'ana:MARKER@r.test'}", "<stdin>:5:14: spec.registry.url: holds a login or a digest; put a login under credentials"},
		{"a mirror's login is not quoted", "registry: {mirrors: {docker.io: 'https://ana:MARKER@r.test'}}", "<stdin>:5:24: spec.registry.mirrors.docker.io[0]: holds a login, which would show in plans; put it under credentials"},
		{"mirror with no scheme", "registry: {mirrors: {docker.io: [r.test]}}", "<stdin>:5:36: spec.registry.mirrors.docker.io[0]: is not an address like https://host:port"},
		{"layout", "registry: {url: r.test, layout: flatt}", `<stdin>:5:27: spec.registry.layout: unknown value "flatt"; did you mean flat?`},
		{"plain login", "registry: {url: r.test, credentials: {file: login}}", "<stdin>:5:27: spec.registry.credentials: would show the login in plans; use secretFile, env or secret"},
		{"CA of nothing", "registry: {ca: {file: ca.pem}}", "<stdin>:5:14: spec.registry.ca: has no effect without url or mirrors"},
		{"bundle and mirror", "artifacts: {bundle: b, mirror: 'https://m.test'}", "<stdin>:5:3: spec.artifacts: has both bundle and mirror; keep one"},
	})
}
