package artifact

import (
	"archive/tar"
	"os"
	"path/filepath"
	"slices"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"

	"slipway/internal/config/problem/problemtest"
	"slipway/internal/node/versions"
)

// programsDir holds a stand-in for each program that is needed, but for some.
func programsDir(t *testing.T, but ...string) string {
	t.Helper()
	dir := t.TempDir()
	for _, name := range append(versions.Binaries(), "busybox", "etcd", "etcdutl", "nft", "coredns", "kube-proxy", "kube-apiserver", "kube-controller-manager", "kube-scheduler") {
		if !slices.Contains(but, name) {
			must(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\necho sh sleep\n"), 0o755))
		}
	}
	return dir
}

func TestMissingProgramsAreNamedAtOnce(t *testing.T) {
	dir := programsDir(t, "runc", "busybox", "etcdutl")
	_, _, err := InspectBinaries(t.Context(), dir)
	problemtest.ExpectError(t, err, dir+" lacks these programs: busybox, etcdutl, runc")
}

func TestProgramsBecomeImagesUnderUpstreamNames(t *testing.T) {
	w := newBundle(t)
	must(t, w.AddBinaries(t.Context(), programsDir(t), "amd64", nil, func(string) {}))
	bundle, err := Open(t.Context(), w.dir)
	must(t, err)
	for name, image := range version.Images() {
		if has := slices.Contains(bundle.Images("amd64"), image); has != (name != versions.Authenticator) {
			t.Errorf("the bundle has %s: %t", image, has)
		}
	}
	file, err := bundle.Get(t.Context(), version, Key{Image, "amd64", BusyboxImage})
	must(t, err)
	root, err := unpackImage(t.Context(), file, t.TempDir())
	must(t, err)
	image, _ := root.(v1.Image)
	files := mutate.Extract(image)
	defer files.Close()
	var names []string
	archive := tar.NewReader(files)
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		names = append(names, header.Name)
	}
	if want := []string{"tmp", "etc/protocols", "usr/local/bin/busybox", "bin/sh", "bin/sleep"}; !slices.Equal(names, want) {
		t.Errorf("the image holds %q, want %q", names, want)
	}
}
