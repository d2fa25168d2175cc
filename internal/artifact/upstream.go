package artifact

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/singleflight"

	"slipway/internal/node/versions"
)

// Upstream downloads from the projects' own sites into a bundle that serves as its cache.
type Upstream struct {
	CacheDir string
	// Kubernetes and GitHub are the addresses of the two download sites.
	Kubernetes, GitHub string
	Progress           func(message string)

	mu      sync.Mutex
	writers map[versions.Kubernetes]*Writer
	flights singleflight.Group
}

// NewUpstream returns the source of a spec that names no other.
func NewUpstream(progress func(string)) (*Upstream, error) {
	cache, err := os.UserCacheDir()
	return &Upstream{CacheDir: filepath.Join(cache, "slipway"), Kubernetes: "https://dl.k8s.io", GitHub: "https://github.com", Progress: progress}, err
}

// Get implements Source.
func (u *Upstream) Get(ctx context.Context, version versions.Kubernetes, key Key) (File, error) {
	cache, err := u.writer(ctx, version)
	if err != nil {
		return File{}, err
	}
	if !cache.Has(key) {
		if err := u.fetch(ctx, cache, version, key); err != nil {
			return File{}, fmt.Errorf("cannot download %s: %w; with no way to upstream, use artifacts.bundle", key.Name, err)
		}
	}
	bundle, err := Open(ctx, cache.dir)
	if err != nil {
		return File{}, err
	}
	return bundle.Get(ctx, version, key)
}

func (u *Upstream) writer(ctx context.Context, version versions.Kubernetes) (w *Writer, err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.writers[version] != nil {
		return u.writers[version], nil
	}
	// The other programs' versions are in the name, as a later Slipway may want others.
	name := strings.Join([]string{version.String(), versions.Containerd, versions.Runc, versions.CNIPlugins}, "_")
	if w, err = NewWriter(ctx, filepath.Join(u.CacheDir, name), version); err != nil {
		return nil, err
	}
	if u.writers == nil {
		u.writers = map[versions.Kubernetes]*Writer{}
	}
	u.writers[version] = w
	return w, nil
}

// release is one download, and the programs in it if it is an archive.
type release struct {
	url, checksumURL string
	members          []string
}

func (u *Upstream) releaseOf(version versions.Kubernetes, key Key) (release, error) {
	switch {
	case slices.Contains(versions.KubernetesBinaries, key.Name):
		url := fmt.Sprintf("%s/release/%s/bin/linux/%s/%s", u.Kubernetes, version.Tag(), key.Arch, key.Name)
		return release{url, url + ".sha256", nil}, nil
	case slices.Contains(versions.ContainerdBinaries, key.Name):
		url := fmt.Sprintf("%s/containerd/containerd/releases/download/v%[2]s/containerd-static-%[2]s-linux-%s.tar.gz", u.GitHub, versions.Containerd, key.Arch)
		return release{url, url + ".sha256sum", versions.ContainerdBinaries}, nil
	case slices.Contains(versions.CNIBinaries, key.Name):
		url := fmt.Sprintf("%s/containernetworking/plugins/releases/download/v%[2]s/cni-plugins-linux-%s-v%[2]s.tgz", u.GitHub, versions.CNIPlugins, key.Arch)
		return release{url, url + ".sha256", versions.CNIBinaries}, nil
	case key.Name == "runc":
		base := fmt.Sprintf("%s/opencontainers/runc/releases/download/v%s/runc.", u.GitHub, versions.Runc)
		return release{base + key.Arch, base + "sha256sum", nil}, nil
	default:
		return release{}, errors.New("upstream has no such program")
	}
}

func (u *Upstream) fetch(ctx context.Context, cache *Writer, version versions.Kubernetes, key Key) error {
	if key.Kind == Image {
		u.Progress("downloading " + key.Name)
		return cache.Add(key, func(w io.Writer) error { return pullImage(ctx, key, w) })
	}
	source, err := u.releaseOf(version, key)
	if err != nil {
		return err
	}
	_, err, _ = u.flights.Do(source.url, func() (any, error) {
		if cache.Has(key) {
			return nil, nil
		}
		u.Progress("downloading " + path.Base(source.url))
		return nil, fetchRelease(ctx, cache, source, key)
	})
	if err == nil && !cache.Has(key) {
		return fmt.Errorf("%s does not hold it", source.url)
	}
	return err
}

func fetchRelease(ctx context.Context, cache *Writer, source release, key Key) error {
	spool, err := os.CreateTemp(cache.dir, ".download-")
	if err != nil {
		return err
	}
	defer spool.Close()
	_ = os.Remove(spool.Name())
	if err := downloadVerified(ctx, source, spool); err != nil {
		return err
	}
	if _, err := spool.Seek(0, io.SeekStart); err != nil {
		return err
	}
	store := func(name string, r io.Reader) error {
		return cache.Add(Key{Binary, key.Arch, name}, func(w io.Writer) error { _, err := io.Copy(w, r); return err })
	}
	if source.members == nil {
		return store(key.Name, spool)
	}
	unzipper, err := gzip.NewReader(spool)
	if err != nil {
		return err
	}
	for archive := tar.NewReader(unzipper); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if name := path.Base(header.Name); header.Typeflag == tar.TypeReg && slices.Contains(source.members, name) {
			if err := store(name, archive); err != nil {
				return err
			}
		}
	}
}

func downloadVerified(ctx context.Context, source release, w io.Writer) error {
	wanted, err := publishedChecksum(ctx, source)
	if err != nil {
		return err
	}
	body, err := download(ctx, source.url)
	if err != nil {
		return err
	}
	defer body.Close()
	digest := sha256.New()
	if _, err := io.Copy(io.MultiWriter(w, digest), body); err != nil {
		return err
	}
	if got := hex.EncodeToString(digest.Sum(nil)); got != wanted {
		return fmt.Errorf("%s has the checksum %s, but %s is published", source.url, got, wanted)
	}
	return nil
}

// publishedChecksum reads a bare digest, or sha256sum's output, which may be signed.
func publishedChecksum(ctx context.Context, source release) (string, error) {
	body, err := download(ctx, source.checksumURL)
	if err != nil {
		return "", err
	}
	defer body.Close()
	text, err := io.ReadAll(io.LimitReader(body, 1<<20))
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(text)) {
		words := strings.Fields(line)
		if len(words) > 0 && len(words[0]) == hex.EncodedLen(sha256.Size) && !strings.ContainsAny(words[0], "+/") &&
			(len(words) == 1 || path.Base(strings.TrimPrefix(words[1], "*")) == path.Base(source.url)) {
			return strings.ToLower(words[0]), nil
		}
	}
	return "", fmt.Errorf("%s has no checksum for %s", source.checksumURL, path.Base(source.url))
}
