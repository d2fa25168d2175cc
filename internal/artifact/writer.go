package artifact

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
	"slipway/internal/sys/atomicfile"
)

// Writer fills a bundle's directory. The bundle is valid after each file, so
// an interrupted run is taken up by the next.
type Writer struct {
	dir   string
	mu    sync.Mutex
	index index
}

// NewWriter opens or starts the bundle of one version in a directory.
func NewWriter(ctx context.Context, dir string, version versions.Kubernetes) (*Writer, error) {
	w := &Writer{dir: dir, index: index{Format: Format, Kubernetes: version}}
	if _, err := os.Stat(filepath.Join(dir, indexName)); errors.Is(err, fs.ErrNotExist) {
		return w, os.MkdirAll(dir, 0o755)
	}
	existing, err := Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	if existing.Kubernetes != version {
		return nil, fmt.Errorf("%s holds a bundle for Kubernetes %s; choose another directory for %s", dir, existing.Kubernetes, version)
	}
	w.index = existing.index
	return w, nil
}

// Architectures lists those that the bundle has files for.
func (w *Writer) Architectures() []string { return w.index.Architectures() }

// Has reports whether the bundle holds a file.
func (w *Writer) Has(key Key) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.ContainsFunc(w.index.Files, func(e Entry) bool {
		info, err := os.Stat(filepath.Join(w.dir, e.Path))
		return e.Key == key && err == nil && info.Size() == e.Size
	})
}

var unsafeInPath = regexp.MustCompile(`[^A-Za-z0-9._-]+`)

// Add stores what fill writes.
func (w *Writer) Add(key Key, fill func(io.Writer) error) error {
	entry := Entry{Key: key, Path: path.Join(key.Arch, "bin", key.Name)}
	stem := unsafeInPath.ReplaceAllString(path.Base(key.Name), "_") + "-" + revision.Hash(key.Name)[:8]
	switch key.Kind {
	case Image:
		entry.Path = path.Join(key.Arch, "images", stem+".tar")
	case ChartArchive:
		entry.Path = path.Join("charts", stem+".tgz")
	}
	target := filepath.Join(w.dir, entry.Path)
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	mode := fs.FileMode(0o755)
	if !key.isProgram() {
		mode = 0o644
	}
	if err := atomicfile.Fill(target, mode, func(file *os.File) error { return fill(file) }); err != nil {
		return err
	}
	written, err := LocalFile(target)
	if err != nil {
		return err
	}
	entry.SHA256, entry.Size = written.SHA256, written.Size
	w.mu.Lock()
	defer w.mu.Unlock()
	w.index.Files = append(slices.DeleteFunc(w.index.Files, func(e Entry) bool { return e.Key == key }), entry)
	slices.SortFunc(w.index.Files, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	data, err := json.MarshalIndent(w.index, "", "  ")
	if err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(w.dir, indexName), append(data, '\n'), 0o644)
}

// Copy stores a file from elsewhere.
func (w *Writer) Copy(ctx context.Context, key Key, file File) error {
	return w.Add(key, func(out io.Writer) error { return file.CopyTo(ctx, out) })
}

// WriteTar packs the bundle into one file.
func (w *Writer) WriteTar(ctx context.Context, target string) error {
	set := Set{}
	for _, entry := range append([]Entry{{Path: indexName}}, w.index.Files...) {
		file, err := LocalFile(filepath.Join(w.dir, entry.Path))
		if err != nil {
			return err
		}
		set[entry.Path] = file
	}
	return atomicfile.Fill(target, 0o644, func(file *os.File) error { return set.writeTar(ctx, file) })
}
