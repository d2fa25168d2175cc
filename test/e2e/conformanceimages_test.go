//go:build e2e

package e2e

import (
	"archive/tar"
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

var conformanceDir = filepath.Join(root, "out", "conformance")

// imageFile is a file of an image, or with link a link, or with neither a directory.
type imageFile struct {
	path, link string
	content    []byte
	mode       int64
}

func gathered(path, source string) imageFile {
	return imageFile{path: path, content: must(os.ReadFile(filepath.Join(conformanceDir, source))), mode: 0o755}
}

// derive returns an image with more files, and another way to start.
func derive(t *testing.T, base v1.Image, config v1.Config, files ...imageFile) v1.Image {
	t.Helper()
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	for _, file := range files {
		header := &tar.Header{Name: file.path, Linkname: file.link, Size: int64(len(file.content)), Mode: file.mode, Typeflag: tar.TypeReg}
		if file.link != "" {
			header.Typeflag = tar.TypeSymlink
		} else if file.content == nil {
			header.Typeflag = tar.TypeDir
		}
		check(t, archive.WriteHeader(header))
		must(archive.Write(file.content))
	}
	check(t, archive.Close())
	config.Env = []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
	return must(mutate.Config(must(mutate.AppendLayers(base, static.NewLayer(layer.Bytes(), types.DockerUncompressedLayer))), config))
}

func bundledImage(t *testing.T, prefix string) v1.Image {
	t.Helper()
	archive, dir := must(filepath.Glob(filepath.Join(bundleDir, runtime.GOARCH, "images", prefix+"*")))[0], t.TempDir()
	check(t, exec.Command("tar", "-xf", archive, "-C", dir).Run())
	index := must(layout.ImageIndexFromPath(dir))
	image := must(index.Image(must(index.IndexManifest()).Manifests[0].Digest))
	return imageOf(must(io.ReadAll(mutate.Extract(image))))
}

func imageOf(files []byte) v1.Image {
	base := must(mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"}}))
	return must(mutate.AppendLayers(base, static.NewLayer(files, types.DockerUncompressedLayer)))
}

// conformanceImages writes images.tar, with upstream's test programs, under the names that
// the tests ask for. Debian stands in for Alpine, and busybox's web server for httpd and nginx.
// bash.tar has a busybox whose shell is bash.
func conformanceImages(t *testing.T, c *cluster) {
	t.Helper()
	c.try("mmdebstrap", "--quiet", "--variant=essential", "--include=bind9-dnsutils,curl,netcat-openbsd,iproute2,busybox,passwd,mawk", "--dpkgopt=force-unsafe-io",
		`--customize-hook=chroot "$1" sh -c 'groupadd -g 50000 group-defined-in-image && useradd -u 1000 -G 50000 user-defined-in-image &&
			for name in $(busybox --list); do PATH=/usr/sbin:/usr/bin command -v $name >/dev/null || ln -s /usr/bin/busybox /usr/local/bin/$name; done'`,
		"trixie", "tools.tar").ok(t)
	tools := imageOf([]byte(c.read("tools.tar")))
	agnhost := derive(t, tools, v1.Config{Entrypoint: []string{"/agnhost"}, Cmd: []string{"pause"}}, gathered("agnhost", "agnhost"),
		imageFile{path: "agnhost-2", link: "agnhost"}, imageFile{path: "uploads", mode: 0o755},
		gathered("localhost.crt", "sources/agnhost/porter/localhost.crt"), gathered("localhost.key", "sources/agnhost/porter/localhost.key"))
	busybox := derive(t, bundledImage(t, "busybox_stable"), v1.Config{Cmd: []string{"sh"}}, imageFile{path: "tmp", mode: 0o1777},
		imageFile{path: "etc/passwd", content: []byte("root:x:0:0::/root:/bin/sh\n"), mode: 0o644})
	const pages = "/usr/local/apache2/htdocs"
	web := derive(t, busybox, v1.Config{Cmd: []string{"sh", "-c", "trap exit TERM; httpd -f -h " + pages + " & wait"}},
		imageFile{path: pages + "/index.html", content: []byte("It works!\n"), mode: 0o644})
	pet := func(name string) v1.Image {
		return derive(t, agnhost, v1.Config{Entrypoint: []string{"/agnhost"}, Cmd: []string{"test-webserver"}}, gathered("data.json", "sources/"+name+"/html/data.json"))
	}
	setUID := gathered("usr/local/bin/nnp", "nonewprivs")
	setUID.mode |= 0o6000
	images := map[name.Reference]v1.Image{}
	for names, image := range map[string]v1.Image{
		"agnhost:2.56": agnhost, "busybox:1.37.0-1": busybox, "httpd:2.4.38-4 httpd:2.4.39-4 nginx:1.14-4 nginx:1.15-4": web,
		"jessie-dnsutils:1.7": derive(t, tools, v1.Config{Cmd: []string{"bash"}}), "nautilus:1.7": pet("nautilus"), "kitten:1.7": pet("kitten"),
		"nonewprivs:1.3":          derive(t, busybox, v1.Config{Cmd: []string{"nnp"}}, setUID),
		"nonroot:1.4":             derive(t, busybox, v1.Config{Cmd: []string{"sh"}, User: "1234"}),
		"sample-apiserver:1.29.2": derive(t, busybox, v1.Config{Entrypoint: []string{"/sample-apiserver"}}, gathered("sample-apiserver", "sample-apiserver")),
	} {
		for tag := range strings.FieldsSeq(names) {
			images[must(name.NewTag("registry.k8s.io/e2e-test-images/"+tag))] = image
		}
	}
	images[must(name.NewTag("registry.k8s.io/etcd:3.6.4-0"))] = bundledImage(t, "etcd_")
	check(t, tarball.MultiRefWriteToFile(c.path("images.tar"), images))
	withBash := derive(t, tools, v1.Config{Cmd: []string{"sh"}}, imageFile{path: "usr/bin/sh", link: "bash"})
	check(t, tarball.WriteToFile(c.path("bash.tar"), must(name.NewTag("registry.k8s.io/e2e-test-images/busybox:1.37.0-1")), withBash))
}
