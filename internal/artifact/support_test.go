package artifact

import (
	"bytes"
	"io"
	"log"
	"math/rand"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"slipway/internal/node/versions"
)

var version = versions.Kubernetes{Minor: 34, Patch: 3}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// isolate hides the user's logins and cache.
func isolate(t *testing.T) {
	t.Helper()
	for _, variable := range []string{"HOME", "DOCKER_CONFIG", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR"} {
		t.Setenv(variable, t.TempDir())
	}
	t.Setenv("REGISTRY_AUTH_FILE", "")
}

func content(t *testing.T, source Source, key Key) (string, error) {
	t.Helper()
	file, err := source.Get(t.Context(), version, key)
	if err != nil {
		return "", err
	}
	var data bytes.Buffer
	err = file.CopyTo(t.Context(), &data)
	return data.String(), err
}

var quiet = log.New(io.Discard, "", 0)

func registryHandler() http.Handler { return registry.New(registry.Logger(quiet)) }

// published is an image for two architectures in a public registry.
type published struct {
	server     *httptest.Server
	repository string
	index      v1.Hash
	byArch     map[string]v1.Hash
}

func (p published) tagged() string { return p.repository + ":v1" }
func (p published) pinned() string { return p.tagged() + "@" + p.index.String() }

func publish(t *testing.T) published {
	t.Helper()
	isolate(t)
	server := httptest.NewServer(registryHandler())
	t.Cleanup(server.Close)
	p := published{server: server, repository: server.Listener.Addr().String() + "/coredns/coredns", byArch: map[string]v1.Hash{}}
	var index v1.ImageIndex = empty.Index
	for i, arch := range []string{"amd64", "arm64"} {
		image, err := random.Image(256, 2, random.WithSource(rand.NewSource(int64(i))))
		must(t, err)
		p.byArch[arch] = digestOf(t, image)
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: arch}}})
	}
	ref, err := name.ParseReference(p.tagged())
	must(t, err)
	must(t, remote.WriteIndex(ref, index))
	p.index = digestOf(t, index)
	return p
}

func digestOf(t *testing.T, content partial.Describable) v1.Hash {
	t.Helper()
	digest, err := content.Digest()
	must(t, err)
	return digest
}
