package artifact

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"
)

type openFunc = func(ctx context.Context, path string) (io.ReadCloser, error)

// IsAddress tells a mirror from a bundle on disk.
func IsAddress(location string) bool {
	return strings.HasPrefix(location, "http://") || strings.HasPrefix(location, "https://")
}

func withoutPassword(location string) string {
	if address, err := url.Parse(location); err == nil && IsAddress(location) {
		return address.Redacted()
	}
	return location
}

func opener(location string) (openFunc, error) {
	if IsAddress(location) {
		return func(ctx context.Context, name string) (io.ReadCloser, error) {
			return download(ctx, strings.TrimRight(location, "/")+(&url.URL{Path: "/" + name}).EscapedPath())
		}, nil
	}
	info, err := os.Stat(location)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	if info.IsDir() {
		return func(_ context.Context, name string) (io.ReadCloser, error) { return os.OpenInRoot(location, name) }, nil
	}
	return tarOpener(location)
}

// tarOpener notes where each file lies, so that the tar is never unpacked.
func tarOpener(location string) (openFunc, error) {
	file, err := os.Open(location)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	type span struct{ offset, size int64 }
	spans := map[string]span{}
	for archive := tar.NewReader(file); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		offset, _ := file.Seek(0, io.SeekCurrent)
		spans[path.Clean(header.Name)] = span{offset, header.Size}
	}
	return func(_ context.Context, name string) (io.ReadCloser, error) {
		found, ok := spans[name]
		if !ok {
			return nil, fmt.Errorf("it has no %s", name)
		}
		file, err := os.Open(location)
		return struct {
			io.Reader
			io.Closer
		}{io.NewSectionReader(file, found.offset, found.size), file}, err
	}, nil
}

func download(ctx context.Context, address string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		response.Body.Close()
		return nil, fmt.Errorf("%s: %s", request.URL.Redacted(), response.Status)
	}
	return response.Body, nil
}
