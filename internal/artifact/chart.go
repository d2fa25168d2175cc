package artifact

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"slipway/internal/sys/process"
)

// Chart is one version of a Helm chart: Name in the repository Repo, or with no Repo at the oci:// address Name.
type Chart struct{ Repo, Name, Version string }

func (c Chart) String() string {
	return strings.TrimPrefix(c.Repo+"/"+c.Name, "/") + ":" + c.Version
}

// Key names the chart in a bundle.
func (c Chart) Key() Key { return Key{Kind: ChartArchive, Name: c.String()} }

// Pull returns the chart's archive from where it is published. helm does that, so its logins count.
func (c Chart) Pull(ctx context.Context) ([]byte, error) {
	dir, err := os.MkdirTemp("", "slipway-chart-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	args := []string{"pull", "--destination=" + dir, "--version=" + c.Version, "--repo=" + c.Repo}
	if strings.HasPrefix(c.Name, "oci://127.0.0.1:") || strings.HasPrefix(c.Name, "oci://localhost:") {
		args = append(args, "--plain-http")
	}
	if _, err := process.Tool(exec.CommandContext(ctx, "helm", append(args, "--", c.Name)...), process.Helm); err != nil {
		return nil, err
	}
	pulled, _ := filepath.Glob(filepath.Join(dir, "*"))
	if len(pulled) != 1 {
		return nil, fmt.Errorf("helm pulled %d files for %s", len(pulled), c)
	}
	return os.ReadFile(pulled[0])
}

// Chart returns a chart's archive, or nil if the bundle lacks it.
func (b *Bundle) Chart(ctx context.Context, chart Chart) ([]byte, error) {
	entry, ok := b.Find(chart.Key())
	if !ok {
		return nil, nil
	}
	return readAll(func() (io.ReadCloser, error) { return b.fileOf(entry).Open(ctx) })
}

func readAll(open func() (io.ReadCloser, error)) ([]byte, error) {
	content, err := open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}

// Helm's media types.
const (
	chartConfigType  = "application/vnd.cncf.helm.config.v1+json"
	chartContentType = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
)

// chartTag is as Helm has it, since a tag cannot hold a plus.
func (r Registry) chartTag(repository string, chart Chart) (name.Reference, error) {
	return r.parse(repository + ":" + strings.ReplaceAll(chart.Version, "+", "_"))
}

// Chart returns a chart's archive from a repository of the registry, or nil if it is not there.
func (r Registry) Chart(ctx context.Context, repository string, chart Chart) ([]byte, error) {
	ref, err := r.chartTag(repository, chart)
	if err != nil {
		return nil, err
	}
	found, err := remote.Image(ref, r.options(ctx)...)
	if statusOf(err) == http.StatusNotFound {
		return nil, nil
	} else if err != nil {
		return nil, r.explain(err)
	}
	layers, err := found.Layers()
	for _, layer := range layers {
		if kind, _ := layer.MediaType(); kind == chartContentType {
			return readAll(layer.Compressed)
		}
	}
	return nil, cmp.Or(r.explain(err), fmt.Errorf("%s is no chart", ref))
}

// PushChart stores a chart's archive in a repository of the registry, as helm push would.
func (r Registry) PushChart(ctx context.Context, repository string, chart Chart, archive []byte) error {
	ref, err := r.chartTag(repository, chart)
	if err != nil {
		return err
	}
	about, _ := json.Marshal(map[string]string{"apiVersion": "v2", "name": path.Base(chart.Name), "version": chart.Version}) // Plain data.
	var parts []v1.Descriptor
	for _, blob := range []v1.Layer{static.NewLayer(about, chartConfigType), static.NewLayer(archive, chartContentType)} {
		digest, digestErr := blob.Digest()
		size, sizeErr := blob.Size()
		kind, kindErr := blob.MediaType()
		if err := errors.Join(digestErr, sizeErr, kindErr, remote.WriteLayer(ref.Context(), blob, r.options(ctx)...)); err != nil {
			return r.explain(err)
		}
		parts = append(parts, v1.Descriptor{MediaType: kind, Size: size, Digest: digest})
	}
	manifest := v1.Manifest{SchemaVersion: 2, MediaType: types.OCIManifestSchema1, Config: parts[0], Layers: parts[1:]}
	return r.explain(remote.Put(ref, chartManifest{manifest}, r.options(ctx)...))
}

// chartManifest implements remote.Taggable.
type chartManifest struct{ manifest v1.Manifest }

func (t chartManifest) RawManifest() ([]byte, error)        { return json.Marshal(t.manifest) }
func (t chartManifest) MediaType() (types.MediaType, error) { return t.manifest.MediaType, nil }
