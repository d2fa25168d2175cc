package artifact

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	"slipway/internal/config/problem/problemtest"
)

func dockerConfig(host, login string) []byte {
	return fmt.Appendf(nil, `{"auths": {%q: {"auth": %q}}}`, host, base64.StdEncoding.EncodeToString([]byte(login)))
}

// servePrivate starts a registry with TLS and a password, and counts what is sent to it.
func servePrivate(t *testing.T) (Registry, *atomic.Int32) {
	t.Helper()
	handler, writes := registryHandler(), &atomic.Int32{}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "ada" || password != "right" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			writes.Add(1)
		}
		handler.ServeHTTP(w, r)
	}))
	server.Config.ErrorLog = quiet
	server.StartTLS()
	t.Cleanup(server.Close)
	host := server.Listener.Addr().String()
	return Registry{Host: host, CA: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), DockerConfig: dockerConfig(host, "ada:right")}, writes
}

// pull returns the digest that a node of an architecture would get, having checked each layer.
func pull(t *testing.T, r Registry, image, arch string) v1.Hash {
	t.Helper()
	ref, err := r.parse(image)
	must(t, err)
	found, err := remote.Image(ref, append(r.options(t.Context()), remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch}))...)
	must(t, err)
	must(t, validate.Image(found))
	return digestOf(t, found)
}

func bundleOf(t *testing.T, p published, image string, architectures []string) *Bundle {
	t.Helper()
	u := upstreamAt(t, p.server.URL)
	w, err := NewWriter(t.Context(), t.TempDir(), version)
	must(t, err)
	for _, arch := range architectures {
		file, err := u.Get(t.Context(), version, Key{Image, arch, image})
		must(t, err)
		must(t, w.Copy(t.Context(), Key{Image, arch, image}, file))
	}
	bundle, err := Open(t.Context(), w.dir)
	must(t, err)
	return bundle
}

func TestMirrorKeepsDigestsAndCopiesOnce(t *testing.T) {
	both := []string{"amd64", "arm64"}
	for name, c := range map[string]struct {
		pinned          bool
		bundled, served []string
	}{
		"a tag from upstream":          {false, nil, both},
		"a digest from upstream":       {true, nil, both},
		"a tag from a bundle":          {false, both[1:], both[1:]},
		"a tag from a two-arch bundle": {false, both, both},
		"a digest from a bundle":       {true, both[1:], both},
	} {
		t.Run(name, func(t *testing.T) {
			p := publish(t)
			private, writes := servePrivate(t)
			tagged := private.Host + "/mirror/coredns/coredns:v1"
			source, target := p.tagged(), tagged
			if c.pinned {
				source, target = p.pinned(), tagged+"@"+p.index.String()
			}
			var bundle *Bundle
			if c.bundled != nil {
				bundle = bundleOf(t, p, source, c.bundled)
				p.server.Close()
			}
			for _, first := range []bool{true, false} {
				writes.Store(0)
				if copied, err := private.Mirror(t.Context(), source, target, bundle); err != nil || copied != first || (writes.Load() > 0) != first {
					t.Fatalf("the first run: %t; copied: %t, with %d writes, %v", first, copied, writes.Load(), err)
				}
			}
			for _, arch := range c.served {
				for _, image := range []string{tagged, target} {
					if got := pull(t, private, image, arch); got != p.byArch[arch] {
						t.Errorf("%s for %s is %s, want %s", image, arch, got, p.byArch[arch])
					}
				}
			}
		})
	}
}

func TestMissingListsWhatTheRegistryLacks(t *testing.T) {
	p := publish(t)
	private, _ := servePrivate(t)
	// With no login in the spec, Docker's is used.
	must(t, os.WriteFile(filepath.Join(os.Getenv("DOCKER_CONFIG"), "config.json"), private.DockerConfig, 0o600))
	private.DockerConfig = nil
	there, otherTag, otherName := private.Host+"/dns:v1", private.Host+"/dns:v2", private.Host+"/pause:v1"
	_, err := private.Mirror(t.Context(), p.tagged(), there, nil)
	must(t, err)
	if got, err := private.Missing(t.Context(), []string{otherName, there, otherTag}); err != nil || !slices.Equal(got, []string{otherTag, otherName}) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestALoginIsFoundUnderEachSpellingThatNodesTake(t *testing.T) {
	isolate(t)
	private, _ := servePrivate(t)
	for _, address := range []string{private.Host, "https://" + private.Host + "/v1/", "http://" + private.Host} {
		private.DockerConfig = dockerConfig(address, "ada:right")
		if _, err := private.Missing(t.Context(), []string{private.Host + "/dns:v1"}); err != nil {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestRegistryFaultsHaveTheirOwnMessages(t *testing.T) {
	p := publish(t)
	good, _ := servePrivate(t)
	refused := "the registry " + good.Host + " refuses the login; check registry.credentials"
	for _, c := range []struct {
		registry Registry
		want     string
	}{
		{Registry{Host: good.Host, CA: good.CA, DockerConfig: dockerConfig(good.Host, "ada:wrong")}, refused},
		{Registry{Host: good.Host, CA: good.CA, DockerConfig: dockerConfig("other.example.com", "ada:right")}, refused},
		{Registry{Host: good.Host, DockerConfig: good.DockerConfig},
			"the certificate of the registry " + good.Host + " is signed by an unknown authority; give its CA under registry.ca"},
	} {
		_, err := c.registry.Missing(t.Context(), []string{good.Host + "/dns:v1"})
		problemtest.ExpectError(t, err, c.want)
		_, err = c.registry.Mirror(t.Context(), p.tagged(), good.Host+"/dns:v1", nil)
		problemtest.ExpectError(t, err, c.want)
	}
}

func TestPlainHTTPIsUsedOnlyWhenAskedFor(t *testing.T) {
	p := publish(t)
	for _, insecure := range []bool{false, true} {
		plain := Registry{Host: p.server.Listener.Addr().String(), Insecure: insecure}
		if missing, err := plain.Missing(t.Context(), []string{p.tagged()}); (err == nil) != insecure || missing != nil {
			t.Errorf("insecure: %t; got %q, %v", insecure, missing, err)
		}
	}
}
