//go:build e2e

package e2e

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"slipway/test/awsbed"
)

// testImage takes the place of one that no package supplies. It runs a program of out/programs/aws; with none, it idles.
type testImage struct{ name, program, entrypoint string }

var standIns = []testImage{
	{name: cloudController, entrypoint: "/idle"},
	{name: "registry.k8s.io" + autoscalerImage, entrypoint: "/cluster-autoscaler"},
}

func archiveOf(image string) string {
	return runtime.GOARCH + "/images/test-" + strings.ReplaceAll(path.Base(image), ":", "_") + ".tar"
}

// bundleWith returns a copy of the bundle that has the images too. Of two with one name, the later wins.
func bundleWith(t *testing.T, bed *awsbed.Bed, images []testImage) string {
	t.Helper()
	var index struct {
		Format     int              `json:"format"`
		Kubernetes string           `json:"kubernetes"`
		Files      []map[string]any `json:"files"`
	}
	check(t, json.Unmarshal(must(os.ReadFile(filepath.Join(bundleDir, "bundle.json"))), &index))
	pause := index.Files[slices.IndexFunc(index.Files, func(f map[string]any) bool { return strings.Contains(fmt.Sprint(f["name"]), "/pause:") })]
	dir := must(os.MkdirTemp(filepath.Dir(bundleDir), "stand-ins-"))
	t.Cleanup(func() { check(t, os.RemoveAll(dir)) })
	check(t, exec.Command("cp", "--archive", "--link", filepath.Join(bundleDir, runtime.GOARCH), dir).Run())
	unpacked := t.TempDir()
	check(t, exec.Command("tar", "-xf", filepath.Join(bundleDir, fmt.Sprint(pause["path"])), "-C", unpacked).Run())
	manifests := must(layout.ImageIndexFromPath(unpacked))
	base := must(manifests.Image(must(manifests.IndexManifest()).Manifests[0].Digest))
	for _, image := range images {
		archive, entry := image.build(t, base, bed), maps.Clone(pause)
		check(t, os.WriteFile(filepath.Join(dir, archiveOf(image.name)), archive, 0o644))
		maps.Copy(entry, map[string]any{"name": image.name, "path": archiveOf(image.name), "sha256": fmt.Sprintf("%x", sha256.Sum256(archive)), "size": len(archive)})
		index.Files = append(slices.DeleteFunc(index.Files, func(f map[string]any) bool { return f["name"] == image.name }), entry)
	}
	check(t, os.WriteFile(filepath.Join(dir, "bundle.json"), must(json.Marshal(index)), 0o644))
	return dir
}

// build makes an image that trusts the bed's AWS, and looks for metadata only there.
func (i testImage) build(t *testing.T, base v1.Image, bed *awsbed.Bed) []byte {
	t.Helper()
	program := []byte("#!/usr/local/bin/busybox sh\ntrap exit TERM; while :; do sleep 86400 & wait; done\n")
	if i.program != "" {
		program = must(os.ReadFile(filepath.Join(root, "out", "programs", "aws", i.program)))
	}
	var files bytes.Buffer
	writer := tar.NewWriter(&files)
	for name, content := range map[string][]byte{i.entrypoint[1:]: program, "bed.crt": must(os.ReadFile(bed.CAFile()))} {
		check(t, writer.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(content))}))
		must(writer.Write(content))
	}
	check(t, writer.Close())
	layer := must(tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files.Bytes())), nil }, tarball.WithCompressedCaching))
	config := must(base.ConfigFile()).Config
	config.Entrypoint, config.Env = []string{i.entrypoint}, append(slices.Clip(config.Env), "SSL_CERT_FILE=/bed.crt", "AWS_EC2_METADATA_SERVICE_ENDPOINT="+bed.Metadata())
	to := t.TempDir()
	name := layout.WithAnnotations(map[string]string{"io.containerd.image.name": i.name})
	check(t, must(layout.Write(to, empty.Index)).AppendImage(must(mutate.Config(must(mutate.AppendLayers(base, layer)), config)), name))
	return must(exec.Command("sh", "-c", `cd "$0" && tar -cf - oci-layout index.json blobs/sha256/*`, to).Output())
}
