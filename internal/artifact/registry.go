package artifact

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"golang.org/x/sync/errgroup"
)

// Registry is the user's private registry.
type Registry struct {
	Host     string
	Insecure bool
	CA       []byte
	// DockerConfig holds the login. Without one, Docker's own config and helpers are asked.
	DockerConfig []byte
}

// Resolve implements authn.Keychain.
func (r Registry) Resolve(target authn.Resource) (authn.Authenticator, error) {
	var config struct{ Auths map[string]authn.AuthConfig }
	_ = json.Unmarshal(r.DockerConfig, &config) // Checked on compiling.
	for address, login := range config.Auths {
		address = strings.TrimPrefix(strings.TrimPrefix(address, "https://"), "http://")
		if host, _, _ := strings.Cut(address, "/"); host == target.RegistryStr() {
			return authn.FromConfig(login), nil
		}
	}
	return authn.DefaultKeychain.Resolve(target)
}

func (r Registry) options(ctx context.Context) []remote.Option {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	roots.AppendCertsFromPEM(r.CA)
	carrier := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: roots}}
	return []remote.Option{remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.NewMultiKeychain(r, ecrKeychain{ctx})),
		remote.WithTransport(schemeGuard{carrier, r})}
}

// schemeGuard keeps the client from falling back to plain HTTP, as it would
// for a private address, and so from sending the login in the clear.
type schemeGuard struct {
	http.RoundTripper
	registry Registry
}

func (g schemeGuard) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Host == g.registry.Host && request.URL.Scheme == "http" && !g.registry.Insecure {
		request = request.Clone(request.Context())
		request.URL.Scheme = "https"
	}
	return g.RoundTripper.RoundTrip(request)
}

func (r Registry) parse(image string) (name.Reference, error) {
	if r.Insecure {
		return name.ParseReference(image, name.Insecure)
	}
	return name.ParseReference(image)
}

func statusOf(err error) int {
	if answer, ok := errors.AsType[*transport.Error](err); ok {
		return answer.StatusCode
	}
	return 0
}

func (r Registry) explain(err error) error {
	switch status := statusOf(err); {
	case err == nil:
		return nil
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fmt.Errorf("the registry %s refuses the login; check registry.credentials", r.Host)
	case strings.Contains(err.Error(), "certificate signed by unknown authority"):
		return fmt.Errorf("the certificate of the registry %s is signed by an unknown authority; give its CA under registry.ca", r.Host)
	default:
		return fmt.Errorf("the registry %s: %w", r.Host, err)
	}
}

// Missing returns those of the images that the registry does not have.
func (r Registry) Missing(ctx context.Context, images []string) ([]string, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2 * parallelTransfers)
	options := r.options(ctx)
	var mu sync.Mutex
	var missing []string
	for _, image := range images {
		group.Go(func() error {
			ref, err := r.parse(image)
			if err != nil {
				return err
			}
			if _, err = remote.Head(ref, options...); statusOf(err) != http.StatusNotFound {
				return r.explain(err)
			}
			mu.Lock()
			defer mu.Unlock()
			missing = append(missing, image)
			return nil
		})
	}
	err := group.Wait()
	slices.Sort(missing)
	return missing, err
}

// Mirror copies an image into the registry, from a bundle or else from
// upstream, unless it is there. Layers that arrived earlier are not sent again.
func (r Registry) Mirror(ctx context.Context, source, target string, bundle *Bundle) (copied bool, err error) {
	scratch, err := os.MkdirTemp("", "slipway-mirror-")
	if err != nil {
		return false, err
	}
	defer os.RemoveAll(scratch)
	content, err := readImage(ctx, source, bundle, scratch)
	if err != nil {
		return false, err
	}
	digest, err := content.Digest()
	if err != nil {
		return false, err
	}
	// A name with both a tag and a digest is pushed by its tag, which gives it both.
	if tagged, _, _ := strings.Cut(target, "@"); strings.Contains(tagged[strings.LastIndex(tagged, "/"):], ":") {
		target = tagged
	}
	ref, err := r.parse(target)
	if err != nil {
		return false, err
	}
	if present, err := remote.Head(ref, r.options(ctx)...); err == nil && present.Digest == digest {
		return false, nil
	}
	taggable, _ := content.(remote.Taggable)
	return true, r.explain(remote.Push(ref, taggable, r.options(ctx)...))
}

func readImage(ctx context.Context, image string, bundle *Bundle, scratch string) (partial.Describable, error) {
	if bundle == nil {
		ref, err := name.ParseReference(image)
		if err != nil {
			return nil, err
		}
		found, err := remote.Get(ref, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain))
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", image, err)
		}
		if found.MediaType.IsIndex() {
			return found.ImageIndex()
		}
		return found.Image()
	}
	var platforms []mutate.IndexAddendum
	for _, arch := range bundle.Architectures() {
		file, err := bundle.Get(ctx, bundle.Kubernetes, Key{Image, arch, image})
		if err != nil {
			return nil, err
		}
		content, err := unpackImage(ctx, file, scratch)
		if err != nil || len(bundle.Architectures()) == 1 || strings.Contains(image, "@") {
			return content, err
		}
		platforms = append(platforms, mutate.IndexAddendum{Add: content, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: arch}}})
	}
	return mutate.AppendManifests(empty.Index, platforms...), nil
}
