package artifact

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// imageArchive writes an OCI layout as a tar, with manifests byte for byte, so
// that digests stay what they are upstream.
type imageArchive struct {
	tar     *tar.Writer
	written map[v1.Hash]bool
}

// writeImage packs an image, or a whole index, under the name that containerd should give it.
func writeImage(w io.Writer, ref string, root partial.Describable) error {
	a := imageArchive{tar.NewWriter(w), map[v1.Hash]bool{}}
	descriptor, err := partial.Descriptor(root)
	if err != nil {
		return err
	}
	named := v1.Descriptor{MediaType: descriptor.MediaType, Size: descriptor.Size, Digest: descriptor.Digest,
		Annotations: map[string]string{"io.containerd.image.name": ref}}
	top, err := json.Marshal(v1.IndexManifest{SchemaVersion: 2, Manifests: []v1.Descriptor{named}})
	if err != nil {
		return err
	}
	return errors.Join(a.addBytes("oci-layout", []byte(`{"imageLayoutVersion":"1.0.0"}`)), a.addBytes("index.json", top), a.add(root), a.tar.Close())
}

func (a imageArchive) add(content partial.Describable) error {
	var children []partial.Describable
	var manifest []byte
	var err error
	switch content := content.(type) {
	case v1.ImageIndex:
		if children, err = partial.Manifests(content); err == nil {
			manifest, err = content.RawManifest()
		}
	case v1.Image:
		if children, err = partsOf(content); err == nil {
			manifest, err = content.RawManifest()
		}
	case v1.Layer:
		return a.addBlob(content, content.Compressed)
	}
	if err != nil {
		return err
	}
	for _, child := range children {
		if err := a.add(child); err != nil {
			return err
		}
	}
	return a.addBlob(content, func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(manifest)), nil })
}

func partsOf(image v1.Image) ([]partial.Describable, error) {
	config, err := partial.ConfigLayer(image)
	if err != nil {
		return nil, err
	}
	layers, err := image.Layers()
	parts := []partial.Describable{config}
	for _, layer := range layers {
		parts = append(parts, layer)
	}
	return parts, err
}

func (a imageArchive) addBlob(blob partial.Describable, open func() (io.ReadCloser, error)) error {
	digest, err := blob.Digest()
	if err != nil || a.written[digest] {
		return err
	}
	a.written[digest] = true
	size, err := blob.Size()
	if err != nil {
		return err
	}
	r, err := open()
	if err != nil {
		return err
	}
	defer r.Close()
	return a.addFile("blobs/"+digest.Algorithm+"/"+digest.Hex, size, r)
}

func (a imageArchive) addBytes(name string, data []byte) error {
	return a.addFile(name, int64(len(data)), bytes.NewReader(data))
}

func (a imageArchive) addFile(name string, size int64, r io.Reader) error {
	if err := a.tar.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: size}); err != nil {
		return err
	}
	_, err := io.Copy(a.tar, r)
	return err
}

// pullImage takes one platform of a tag, but all of a digest, which would
// otherwise name something that is not there.
func pullImage(ctx context.Context, key Key, w io.Writer) error {
	ref, err := name.ParseReference(key.Name)
	if err != nil {
		return err
	}
	found, err := remote.Get(ref, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain),
		remote.WithPlatform(v1.Platform{OS: "linux", Architecture: key.Arch}))
	if err != nil {
		return err
	}
	var content partial.Describable
	if _, isPinned := ref.(name.Digest); isPinned && found.MediaType.IsIndex() {
		content, err = found.ImageIndex()
	} else {
		content, err = found.Image()
	}
	if err != nil {
		return err
	}
	return writeImage(w, key.Name, content)
}

// unpackImage reads an image's archive into a new directory below dir.
func unpackImage(ctx context.Context, file File, dir string) (partial.Describable, error) {
	dir, err := os.MkdirTemp(dir, "image-")
	if err != nil {
		return nil, err
	}
	r, err := file.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	if err := errors.Join(untar(r, dir), drain(r)); err != nil {
		return nil, err
	}
	top, err := layout.ImageIndexFromPath(dir)
	if err != nil {
		return nil, err
	}
	roots, err := partial.Manifests(top)
	if err != nil {
		return nil, err
	}
	if len(roots) != 1 {
		return nil, fmt.Errorf("the archive holds %d images, not one", len(roots))
	}
	return roots[0], nil
}

// drain reads to the end, which is where a digest is verified.
func drain(r io.Reader) error {
	_, err := io.Copy(io.Discard, r)
	return err
}

func untar(r io.Reader, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for archive := tar.NewReader(r); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := root.MkdirAll(filepath.Dir(header.Name), 0o700); err != nil {
			return err
		}
		file, err := root.Create(header.Name)
		if err != nil {
			return err
		}
		_, err = io.CopyN(file, archive, header.Size)
		if err = errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
}
