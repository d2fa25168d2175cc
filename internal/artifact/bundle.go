// Package artifact gets the programs and images that nodes need: from a
// bundle, a mirror of one, or upstream. All of it is verified by digest.
package artifact

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"slices"
	"strings"

	"slipway/internal/node/stored"
	"slipway/internal/node/versions"
)

// Format is the version of a bundle.
const Format = 1

const indexName = "bundle.json"

// Kind is what a file of a bundle is.
type Kind string

// An image is an OCI layout in a tar.
const (
	Binary Kind = "binary"
	Image  Kind = "image"
	Agent  Kind = "agent"
	// ChartArchive is of no architecture.
	ChartArchive Kind = "chart"
)

// Key names a file of a bundle. An image goes by its upstream name.
type Key struct {
	Kind Kind   `json:"kind"`
	Arch string `json:"arch"`
	Name string `json:"name"`
}

func (k Key) isProgram() bool { return k.Kind == Binary || k.Kind == Agent }

// Entry is one file of a bundle.
type Entry struct {
	Key
	Path   string `json:"path"`
	SHA256 string `json:"sha256"`
	Size   int64  `json:"size"`
}

type index struct {
	Format     int                 `json:"format"`
	Kubernetes versions.Kubernetes `json:"kubernetes"`
	Files      []Entry             `json:"files"`
}

// Bundle is a set of artifacts for one version of Kubernetes.
type Bundle struct {
	index
	// Location is the bundle's path or address, for messages.
	Location string
	open     func(ctx context.Context, path string) (io.ReadCloser, error)
}

// Open reads the index of a bundle: a directory, a tar, or a directory served by HTTP.
func Open(ctx context.Context, location string) (*Bundle, error) {
	b := &Bundle{Location: withoutPassword(location)}
	var err error
	if b.open, err = opener(location); err != nil {
		return nil, b.damaged(err)
	}
	file, err := b.open(ctx, indexName)
	if err != nil {
		return nil, fmt.Errorf("%s is no bundle, or cannot be read: %w", b.Location, err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, 16<<20))
	var header struct{ Format int }
	if err = errors.Join(err, json.Unmarshal(data, &header)); err != nil {
		return nil, b.damaged(err)
	}
	if err := stored.CheckFormat("the bundle "+b.Location, header.Format, Format); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, &b.index); err != nil {
		return nil, b.damaged(err)
	}
	return b, nil
}

func (b *Bundle) damaged(err error) error {
	return fmt.Errorf("the bundle %s is damaged, cut off or missing: %w; copy or create it again", b.Location, err)
}

// Find returns the entry for a key.
func (b *Bundle) Find(key Key) (Entry, bool) {
	i := slices.IndexFunc(b.Files, func(e Entry) bool { return e.Key == key })
	if i < 0 {
		return Entry{}, false
	}
	return b.Files[i], true
}

// Images lists the images that the bundle has for an architecture.
func (b *Bundle) Images(arch string) []string {
	var names []string
	for _, entry := range b.Files {
		if entry.Kind == Image && entry.Arch == arch {
			names = append(names, entry.Name)
		}
	}
	return names
}

// Architectures lists those that the bundle has files for.
func (i index) Architectures() []string {
	var all []string
	for _, entry := range i.Files {
		if entry.Arch != "" {
			all = append(all, entry.Arch)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

// Get implements Source.
func (b *Bundle) Get(_ context.Context, version versions.Kubernetes, key Key) (File, error) {
	if version != b.Kubernetes {
		return File{}, fmt.Errorf("the bundle %s is for Kubernetes %s, but the cluster is to run %s; use a bundle of that version, or change kubernetes.version", b.Location, b.Kubernetes, version)
	}
	if !slices.Contains(b.Architectures(), key.Arch) {
		return File{}, fmt.Errorf("the bundle %s is for %s, but a node is %s; create it with --arch %s", b.Location,
			strings.Join(b.Architectures(), " and "), key.Arch, key.Arch)
	}
	entry, ok := b.Find(key)
	if !ok {
		return File{}, fmt.Errorf("the bundle %s has no %s %s for %s; create it again from this spec", b.Location, key.Kind, key.Name, key.Arch)
	}
	return b.fileOf(entry), nil
}

func (b *Bundle) fileOf(entry Entry) File {
	return File{SHA256: entry.SHA256, Size: entry.Size, Executable: entry.isProgram(), Open: func(ctx context.Context) (io.ReadCloser, error) {
		r, err := b.open(ctx, entry.Path)
		if err != nil {
			return nil, b.damaged(err)
		}
		return &verifier{r, sha256.New(), entry.Size, entry.SHA256, b.damaged(fmt.Errorf("%s does not match its digest", entry.Path))}, nil
	}}
}

// verifier withholds the last bytes of a stream that is not what it should be.
type verifier struct {
	io.ReadCloser
	digest   hash.Hash
	left     int64
	sha256   string
	mismatch error
}

func (v *verifier) Read(p []byte) (int, error) {
	n, err := v.ReadCloser.Read(p)
	v.digest.Write(p[:n])
	v.left -= int64(n)
	if ended := v.left <= 0 || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); ended && hex.EncodeToString(v.digest.Sum(nil)) != v.sha256 {
		return 0, v.mismatch
	}
	return n, err
}
