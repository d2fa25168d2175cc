package chart

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"slipway/internal/sys/process"
)

// Package returns a local chart as an archive, without the files whose content isSecret chooses. scratch is an empty directory.
func Package(ctx context.Context, path, scratch string, isSecret func([]byte) bool) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		if _, err := process.Tool(exec.CommandContext(ctx, "helm", "package", "--destination="+scratch, "--", path), process.Helm); err != nil {
			return nil, err
		}
		made, _ := filepath.Glob(filepath.Join(scratch, "*.tgz"))
		if len(made) != 1 {
			return nil, errors.New("helm package made no archive")
		}
		path = made[0]
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return without(file, isSecret)
}

func without(archive io.Reader, isSecret func([]byte) bool) ([]byte, error) {
	unzipper, err := gzip.NewReader(archive)
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	in, out := tar.NewReader(unzipper), tar.NewWriter(zipper)
	for {
		header, err := in.Next()
		if errors.Is(err, io.EOF) {
			err = errors.Join(out.Close(), zipper.Close())
			return packed.Bytes(), err
		} else if err != nil {
			return nil, err
		}
		content, err := io.ReadAll(in)
		if err == nil && !isSecret(content) {
			if err = out.WriteHeader(header); err == nil {
				_, err = out.Write(content)
			}
		}
		if err != nil {
			return nil, err
		}
	}
}
