package artifact

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
)

// Source is where artifacts come from.
type Source interface {
	Get(ctx context.Context, version versions.Kubernetes, key Key) (File, error)
}

// File is an artifact that can be read. Its reader fails if the digest is wrong.
type File struct {
	SHA256     string
	Size       int64
	Executable bool
	Open       func(context.Context) (io.ReadCloser, error)
}

// FileOf describes bytes that can be read again and again.
func FileOf(open func() (io.ReadCloser, error)) (File, error) {
	r, err := open()
	if err != nil {
		return File{}, err
	}
	defer r.Close()
	digest := sha256.New()
	size, err := io.Copy(digest, r)
	return File{SHA256: hex.EncodeToString(digest.Sum(nil)), Size: size, Open: func(context.Context) (io.ReadCloser, error) { return open() }}, err
}

// LocalFile describes a file of this machine.
func LocalFile(path string) (File, error) {
	file, err := FileOf(func() (io.ReadCloser, error) { return os.Open(path) })
	file.Executable = ArchOf(path) != ""
	return file, err
}

// CopyTo writes the file's content to w.
func (f File) CopyTo(ctx context.Context, w io.Writer) error {
	r, err := f.Open(ctx)
	if err != nil {
		return err
	}
	defer r.Close()
	_, err = io.Copy(w, r)
	return err
}

// Set is files by their paths on a node.
type Set map[string]File

// Digest names the set by its content.
func (s Set) Digest() string {
	digests := map[string]string{}
	for path, file := range s {
		digests[path] = file.SHA256
	}
	return revision.Hash(digests)
}

// Verify reads every file, so that a damaged one is found before any is used.
func (s Set) Verify(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelTransfers)
	for _, file := range s {
		group.Go(func() error { return file.CopyTo(ctx, io.Discard) })
	}
	return group.Wait()
}

const parallelTransfers = 4

// Tar streams the set as an archive of the node's root. Closing the reader ends the stream.
func (s Set) Tar(ctx context.Context) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(s.writeTar(ctx, writer)) }()
	return reader
}

// Size returns that of all its files.
func (s Set) Size() (size int64) {
	for _, file := range s {
		size += file.Size
	}
	return size
}

func (s Set) writeTar(ctx context.Context, w io.Writer) error {
	archive := tar.NewWriter(w)
	for _, path := range slices.Sorted(maps.Keys(s)) {
		header := &tar.Header{Name: strings.TrimPrefix(path, "/"), Mode: 0o644, Size: s[path].Size,
			PAXRecords: map[string]string{protocol.DigestRecord: s[path].SHA256}}
		if s[path].Executable {
			header.Mode = 0o755
		} else if path == paths.SnapshotPath {
			header.Mode = 0o600
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if err := s[path].CopyTo(ctx, archive); err != nil {
			return err
		}
	}
	return archive.Close()
}
