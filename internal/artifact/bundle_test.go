package artifact

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"slipway/internal/config/problem/problemtest"
	"slipway/internal/node/versions"
)

var kubelet = Key{Binary, "amd64", "kubelet"}

func newBundle(t *testing.T) *Writer {
	t.Helper()
	w, err := NewWriter(t.Context(), t.TempDir(), version)
	must(t, err)
	must(t, w.Add(kubelet, func(out io.Writer) error { _, err := io.WriteString(out, program("kubelet")); return err }))
	return w
}

// locations offers a bundle as a directory, a tar and a mirror.
func locations(t *testing.T, w *Writer) []string {
	t.Helper()
	archive := filepath.Join(t.TempDir(), "bundle.tar")
	must(t, w.WriteTar(t.Context(), archive))
	server := httptest.NewServer(http.StripPrefix("/site", http.FileServer(http.Dir(w.dir))))
	t.Cleanup(server.Close)
	return []string{w.dir, archive, server.URL + "/site/"}
}

func TestBundleReadsAlikeInEachForm(t *testing.T) {
	for _, location := range locations(t, newBundle(t)) {
		bundle, err := Open(t.Context(), location)
		must(t, err)
		if got, err := content(t, bundle, kubelet); err != nil || got != program("kubelet") {
			t.Errorf("%s: got %q, %v", location, got, err)
		}
	}
}

func TestDamagedFileIsNeverHandedOverWhole(t *testing.T) {
	whole := program("kubelet")
	for _, damaged := range []string{strings.ToUpper(whole), whole[:5], whole + "more", ""} {
		w := newBundle(t)
		must(t, os.WriteFile(filepath.Join(w.dir, "amd64/bin/kubelet"), []byte(damaged), 0o600))
		for _, location := range locations(t, w) {
			bundle, err := Open(t.Context(), location)
			must(t, err)
			got, err := content(t, bundle, kubelet)
			problemtest.ExpectError(t, err, "the bundle "+location+" is damaged, cut off or missing: amd64/bin/kubelet does not match its digest; copy or create it again")
			if len(got) >= len(whole) {
				t.Errorf("%s: got %q", location, got)
			}
		}
	}
}

func TestCutOffTarIsRefused(t *testing.T) {
	archive := locations(t, newBundle(t))[1]
	whole, err := os.ReadFile(archive)
	must(t, err)
	for size := 0; size < len(bytes.TrimRight(whole, "\x00")); size += 64 {
		must(t, os.WriteFile(archive, whole[:size], 0o600))
		_, err := Open(t.Context(), archive)
		// A tar that ends between two files looks whole.
		if err == nil || err.Error() != archive+" is no bundle, or cannot be read: it has no bundle.json" {
			problemtest.ExpectError(t, err, "the bundle "+archive+" is damaged, cut off or missing: unexpected EOF; copy or create it again")
		}
	}
}

func TestUnreadableIndexIsRefused(t *testing.T) {
	for index, want := range map[string]string{
		`{"format": 2, "files": 7}`: " has format 2, but this Slipway reads up to 1; use a newer Slipway",
		`{"format": 1, "fi`:         " is damaged, cut off or missing: unexpected end of JSON input; copy or create it again",
		`{}`:                        " has no format version; it is damaged, or Slipway did not write it",
	} {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, indexName), []byte(index), 0o600))
		_, err := Open(t.Context(), dir)
		problemtest.ExpectError(t, err, "the bundle "+dir+want)
	}
	missing := filepath.Join(t.TempDir(), "bundle")
	_, err := Open(t.Context(), missing)
	problemtest.ExpectError(t, err, "the bundle "+missing+" is damaged, cut off or missing: no such file or directory; copy or create it again")
}

func TestBundleThatDoesNotFitSaysHow(t *testing.T) {
	w, other := newBundle(t), versions.Kubernetes{Minor: 35}
	bundle, err := Open(t.Context(), w.dir)
	must(t, err)
	for _, c := range []struct {
		version versions.Kubernetes
		key     Key
		want    string
	}{
		{other, kubelet, " is for Kubernetes 1.34.3, but the cluster is to run 1.35.0; use a bundle of that version, or change kubernetes.version"},
		{version, Key{Binary, "arm64", "kubelet"}, " is for amd64, but a node is arm64; create it with --arch arm64"},
		{version, Key{Image, "amd64", "nginx:1"}, " has no image nginx:1 for amd64; create it again from this spec"},
	} {
		_, err := bundle.Get(t.Context(), c.version, c.key)
		problemtest.ExpectError(t, err, "the bundle "+w.dir+c.want)
	}
	_, err = NewWriter(t.Context(), w.dir, other)
	problemtest.ExpectError(t, err, w.dir+" holds a bundle for Kubernetes 1.34.3; choose another directory for 1.35.0")
}

func TestMirrorPasswordStaysOutOfMessages(t *testing.T) {
	mirror := strings.Replace(locations(t, newBundle(t))[2], "//", "//ada:hunter2@", 1)
	bundle, err := Open(t.Context(), mirror)
	must(t, err)
	_, lacking := bundle.Get(t.Context(), version, Key{Binary, "amd64", "runc"})
	_, elsewhere := Open(t.Context(), mirror+"elsewhere")
	for _, err := range []error{lacking, elsewhere} {
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v", err)
		}
	}
}

func TestInterruptedBundleIsTakenUp(t *testing.T) {
	w, runc := newBundle(t), Key{Binary, "amd64", "runc"}
	problemtest.ExpectError(t, w.Add(runc, func(io.Writer) error { return io.ErrUnexpectedEOF }), "unexpected EOF")
	again, err := NewWriter(t.Context(), w.dir, version)
	must(t, err)
	if !again.Has(kubelet) || again.Has(runc) {
		t.Errorf("got %+v, want kubelet alone", again.index.Files)
	}
}
