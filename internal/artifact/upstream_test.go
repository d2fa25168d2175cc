package artifact

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync/atomic"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"golang.org/x/sync/errgroup"

	"slipway/internal/config/problem/problemtest"
	"slipway/internal/node/versions"
)

const (
	kubeletPath    = "/release/v1.34.3/bin/linux/arm64/kubelet"
	runcDir        = "/opencontainers/runc/releases/download/v" + versions.Runc
	containerdPath = "/containerd/containerd/releases/download/v" + versions.Containerd + "/containerd-static-" + versions.Containerd + "-linux-arm64.tar.gz"
	cniPath        = "/containernetworking/plugins/releases/download/v" + versions.CNIPlugins + "/cni-plugins-linux-arm64-v" + versions.CNIPlugins + ".tgz"
)

func sum(data string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(data))) }

func program(name string) string { return "the program " + name }

// sites stands for dl.k8s.io and github.com, each file laid out as it is there.
type sites struct {
	url       string
	files     map[string]string
	downloads atomic.Int32
}

func (s *sites) addArchive(t *testing.T, name, checksumSuffix, dir string, programs []string) {
	t.Helper()
	var data bytes.Buffer
	zipper := gzip.NewWriter(&data)
	archive := tar.NewWriter(zipper)
	must(t, archive.WriteHeader(&tar.Header{Name: dir, Typeflag: tar.TypeDir}))
	for _, member := range append([]string{"LICENSE"}, programs...) {
		must(t, archive.WriteHeader(&tar.Header{Name: dir + member, Size: int64(len(program(member)))}))
		fmt.Fprint(archive, program(member))
	}
	must(t, errors.Join(archive.Close(), zipper.Close()))
	s.files[name], s.files[name+checksumSuffix] = data.String(), sum(data.String())+"  "+path.Base(name)+"\n"
}

func serveSites(t *testing.T) *sites {
	t.Helper()
	isolate(t)
	s := &sites{files: map[string]string{
		runcDir + "/runc.arm64": program("runc"),
		runcDir + "/runc.sha256sum": "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n" + sum("other") + "  runc.amd64\n" +
			sum(program("runc")) + "  runc.arm64\n-----BEGIN PGP SIGNATURE-----\n\n" + strings.Repeat("iQJ", 21) + "E\n-----END PGP SIGNATURE-----\n",
	}}
	for _, name := range versions.KubernetesBinaries {
		at := path.Join(path.Dir(kubeletPath), name)
		s.files[at], s.files[at+".sha256"] = program(name), sum(program(name))
	}
	s.addArchive(t, containerdPath, ".sha256sum", "bin/", versions.ContainerdBinaries)
	s.addArchive(t, cniPath, ".sha256", "./", versions.CNIBinaries)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		data, ok := s.files[r.URL.Path]
		if !ok {
			w.WriteHeader(http.StatusNotFound)
		} else if !strings.Contains(r.URL.Path, ".sha256") {
			s.downloads.Add(1)
		}
		fmt.Fprint(w, data)
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

// upstreamAt returns a new source, which shares its cache with the test's others.
func upstreamAt(t *testing.T, url string) *Upstream {
	t.Helper()
	u, err := NewUpstream(func(string) {})
	must(t, err)
	u.Kubernetes, u.GitHub = url, url
	return u
}

func TestUpstreamDownloadsEachReleaseOnce(t *testing.T) {
	s := serveSites(t)
	for range 2 {
		u := upstreamAt(t, s.url)
		var group errgroup.Group
		for _, name := range versions.Binaries() {
			group.Go(func() error {
				got, err := content(t, u, Key{Binary, "arm64", name})
				if err == nil && got != program(name) {
					err = fmt.Errorf("%s is %q", name, got)
				}
				return err
			})
		}
		must(t, group.Wait())
		if got := s.downloads.Load(); got != 6 {
			t.Errorf("%d downloads, want three programs, runc and two archives", got)
		}
	}
}

func TestUpstreamRefusesWhatItCannotVerifyAndCachesNoneOfIt(t *testing.T) {
	for name, c := range map[string]struct {
		program, want string
		spoil         func(*sites)
	}{
		"a wrong checksum": {"kubelet", "URL" + kubeletPath + " has the checksum " + sum("other") + ", but " + sum(program("kubelet")) + " is published",
			func(s *sites) { s.files[kubeletPath] = "other" }},
		"no checksum": {"kubelet", "URL" + kubeletPath + ".sha256: 404 Not Found",
			func(s *sites) { delete(s.files, kubeletPath+".sha256") }},
		"another file's checksum": {"runc", "URL" + runcDir + "/runc.sha256sum has no checksum for runc.arm64",
			func(s *sites) { s.files[runcDir+"/runc.sha256sum"] = sum(program("runc")) + "  runc.amd64\n" }},
		"an archive without the program": {"ctr", "URL" + containerdPath + " does not hold it",
			func(s *sites) { s.addArchive(t, containerdPath, ".sha256sum", "bin/", []string{"containerd"}) }},
	} {
		t.Run(name, func(t *testing.T) {
			s := serveSites(t)
			c.spoil(s)
			for range 2 {
				_, err := content(t, upstreamAt(t, s.url), Key{Binary, "arm64", c.program})
				problemtest.ExpectError(t, err, "cannot download "+c.program+": "+strings.Replace(c.want, "URL", s.url, 1)+"; with no way to upstream, use artifacts.bundle")
			}
		})
	}
}

func TestUpstreamTakesOnePlatformOfATagAndAllOfADigest(t *testing.T) {
	p := publish(t)
	for range 2 {
		for image, want := range map[string]v1.Hash{p.tagged(): p.byArch["arm64"], p.pinned(): p.index} {
			file, err := upstreamAt(t, p.server.URL).Get(t.Context(), version, Key{Image, "arm64", image})
			must(t, err)
			root, err := unpackImage(t.Context(), file, t.TempDir())
			must(t, err)
			if got := digestOf(t, root); got != want {
				t.Errorf("%s: got %s, want %s", image, got, want)
			}
		}
		p.server.Close() // The second round has only the cache.
	}
}
