package agent

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"slipway/internal/agent/host"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/sys/atomicfile"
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
		file := protocol.StoreFile{Path: filepath.Join("/", header.Name), SHA256: header.PAXRecords[protocol.DigestRecord]}
		if err := keep(file, header.FileInfo().Mode(), archive); err != nil {
			return err
		}
	}
}

func keep(file protocol.StoreFile, mode fs.FileMode, content io.Reader) error {
	if !paths.Within(filepath.Clean(file.Path), paths.StoreDir) {
		return fmt.Errorf("%s is outside the store", file.Path)
	}
	if err := os.MkdirAll(filepath.Dir(file.Path), 0o755); err != nil {
		return err
	}
	return atomicfile.Fill(file.Path, mode, func(target *os.File) error {
		digest := sha256.New()
		if _, err := io.Copy(io.MultiWriter(target, digest), content); err != nil {
			return err
		}
		if hex.EncodeToString(digest.Sum(nil)) != file.SHA256 {
			return fmt.Errorf("%s was damaged on its way", file.Path)
		}
		return nil
	})
}

func digestOf(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	digest := sha256.New()
	_, err = io.Copy(digest, file)
	return hex.EncodeToString(digest.Sum(nil)), err
}

// Fetch is Receive on EC2, where the files come from the boot store.
func Fetch(ctx context.Context, files []protocol.StoreFile) error {
	store, _, _, err := openBootStore(ctx)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for _, file := range files {
		if _, err := os.Stat(file.Path); err == nil {
			continue
		}
		group.Go(func() error {
			content, err := store.OpenFile(ctx, file)
			if err != nil {
				return err
			}
			defer content.Close()
			mode := fs.FileMode(0o644)
			if file.Executable {
				mode = 0o755
			}
			return keep(file, mode, content)
		})
	}
	return group.Wait()
}

// LoadImages imports the images of an archive.
func LoadImages(ctx context.Context, r io.Reader) error {
	file, err := os.CreateTemp(paths.DataDir, "image-*.tar")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = io.Copy(file, r)
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	return host.ImportImages(ctx, file.Name())
}
