package agent

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"slipway/internal/agent/machine"
	"slipway/internal/atomicfile"
	"slipway/internal/revision"
)

// Receive unpacks programs and images into the store. A file appears there
// only whole, and with the right digest.
func Receive(r io.Reader) error {
	for archive := tar.NewReader(r); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		path := filepath.Join("/", header.Name)
		if !revision.Within(path, revision.StoreDir) {
			return fmt.Errorf("%s is outside the store", path)
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := atomicfile.Fill(path, header.FileInfo().Mode(), func(file *os.File) error {
			digest := sha256.New()
			if _, err := io.CopyN(io.MultiWriter(file, digest), archive, header.Size); err != nil {
				return err
			}
			if hex.EncodeToString(digest.Sum(nil)) != header.PAXRecords[revision.DigestRecord] {
				return fmt.Errorf("%s was damaged on its way", path)
			}
			return nil
		}); err != nil {
			return err
		}
	}
}

// LoadImages imports the images of an archive.
func LoadImages(ctx context.Context, r io.Reader) error {
	file, err := os.CreateTemp(revision.DataDir, "image-*.tar")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = io.Copy(file, r)
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	return machine.ImportImages(ctx, file.Name())
}
