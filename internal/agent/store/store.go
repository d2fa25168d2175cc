// Package store keeps a node's programs and images, its agents among them.
package store

import (
	"archive/tar"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"slipway/internal/agent/records"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/sys/atomicfile"
)

// Store is the store of one node.
type Store struct{ Root records.Root }

// Files lists the node's paths of all that the store has.
func (s Store) Files() []string {
	var files []string
	_ = fs.WalkDir(os.DirFS(string(s.Root)), paths.StoreDir[1:], func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files = append(files, "/"+path)
		}
		return nil // What cannot be listed is sent again.
	})
	return files
}

// Receive unpacks a tar of programs and images into the store.
func (s Store) Receive(r io.Reader) error {
	for archive := tar.NewReader(r); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		file := protocol.StoreFile{Path: filepath.Join("/", header.Name), SHA256: header.PAXRecords[protocol.DigestRecord]}
		if err := s.Keep(file, header.FileInfo().Mode(), archive); err != nil {
			return err
		}
	}
}

// Keep adds a file. It appears in the store only whole, and with the right digest.
func (s Store) Keep(file protocol.StoreFile, mode fs.FileMode, content io.Reader) error {
	if !paths.Within(filepath.Clean(file.Path), paths.StoreDir) {
		return fmt.Errorf("%s is outside the store", file.Path)
	}
	if err := os.MkdirAll(s.Root.Path(filepath.Dir(file.Path)), 0o755); err != nil {
		return err
	}
	return atomicfile.Fill(s.Root.Path(file.Path), mode, func(target *os.File) error {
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
