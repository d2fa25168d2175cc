package artifact

import (
	"archive/tar"
	"bytes"
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"slipway/internal/node/versions"
	"slipway/internal/sys/process"
)

// BusyboxImage is in a bundle made from binaries, so that there is something to run.
const BusyboxImage = "docker.io/library/busybox:stable"

// recipe is an image made of programs and their libraries.
type recipe struct {
	image      string
	programs   []string
	entrypoint []string
	// optional images are left out if their program is not there.
	optional bool
}

func recipes(version versions.Kubernetes) []recipe {
	images := version.Images()
	list := []recipe{
		{image: images[versions.Pause], programs: []string{"busybox"}, entrypoint: []string{"sh", "-c", "trap exit TERM INT; while :; do sleep 86400 & wait; done"}},
		{image: BusyboxImage, programs: []string{"busybox"}},
		{image: images[versions.Etcd], programs: []string{"etcd", "etcdutl"}},
		{image: images[versions.KubeProxy], programs: []string{versions.KubeProxy, "nft"}},
		{image: images[versions.CoreDNS], programs: []string{versions.CoreDNS}, entrypoint: []string{versions.CoreDNS}},
		{image: images[versions.Authenticator], programs: []string{versions.Authenticator}, entrypoint: []string{versions.Authenticator}, optional: true},
	}
	for _, name := range []string{versions.APIServer, versions.ControllerManager, versions.Scheduler} {
		list = append(list, recipe{image: images[name], programs: []string{name}})
	}
	return list
}

var versionPattern = regexp.MustCompile(`v\d+\.\d+\.\d+`)

// InspectBinaries says what a directory of programs is for, and what it lacks.
func InspectBinaries(ctx context.Context, dir string) (version versions.Kubernetes, arch string, err error) {
	needed := versions.Binaries()
	for _, r := range recipes(versions.Choose(version)) {
		if !r.optional {
			needed = append(needed, r.programs...)
		}
	}
	missing := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(needed))), func(name string) bool { return isFile(filepath.Join(dir, name)) })
	if len(missing) > 0 {
		return version, "", fmt.Errorf("%s lacks these programs: %s", dir, strings.Join(missing, ", "))
	}
	kubeadm, err := filepath.Abs(filepath.Join(dir, "kubeadm"))
	if err != nil {
		return version, "", err
	}
	info, err := buildinfo.ReadFile(kubeadm)
	if err != nil {
		return version, "", err
	}
	for _, setting := range info.Settings {
		if setting.Key == "GOARCH" {
			arch = setting.Value
		}
	}
	printed, err := process.Output(ctx, kubeadm, "version", "--output", "short")
	if err != nil {
		return version, "", fmt.Errorf("the programs must be able to run on this machine: %w", err)
	}
	version, err = versions.Parse(versionPattern.FindString(string(printed)))
	return version, arch, err
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// AddBinaries fills a bundle from plain programs, and makes images of those that run as pods.
func (w *Writer) AddBinaries(ctx context.Context, dir, arch string, progress func(string)) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	for _, name := range versions.Binaries() {
		file, err := LocalFile(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		if err := w.Copy(ctx, Key{Binary, arch, name}, file); err != nil {
			return err
		}
	}
	for _, r := range recipes(w.index.Kubernetes) {
		if r.optional && !isFile(filepath.Join(dir, r.programs[0])) {
			continue
		}
		progress("making " + r.image)
		image, err := r.build(ctx, dir, arch)
		if err != nil {
			return fmt.Errorf("cannot make %s: %w", r.image, err)
		}
		if err := w.Add(Key{Image, arch, r.image}, func(out io.Writer) error { return writeImage(out, r.image, image) }); err != nil {
			return err
		}
	}
	return nil
}

func (r recipe) build(ctx context.Context, dir, arch string) (v1.Image, error) {
	const binDir = "/usr/local/bin"
	files, links := map[string]string{}, map[string]string{}
	for _, name := range r.programs {
		program := filepath.Join(dir, name)
		files[path.Join(binDir, name)] = program
		libraries, err := librariesOf(ctx, program)
		if err != nil {
			return nil, err
		}
		maps.Copy(files, libraries)
		if name == "busybox" {
			applets, err := process.Output(ctx, program, "--list")
			if err != nil {
				return nil, err
			}
			for applet := range strings.FieldsSeq(string(applets)) {
				links["/bin/"+applet] = path.Join(binDir, name)
			}
		}
	}
	layer, err := layerOf(files, links)
	if err != nil {
		return nil, err
	}
	base, err := mutate.ConfigFile(mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON), &v1.ConfigFile{
		OS: "linux", Architecture: arch, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Entrypoint: r.entrypoint, Env: []string{"PATH=" + binDir + ":/bin", "LD_LIBRARY_PATH=" + libraryDir}},
	})
	if err != nil {
		return nil, err
	}
	// Nodes unpack a layer that is not compressed in a fraction of the time.
	return mutate.AppendLayers(base, static.NewLayer(layer, types.OCIUncompressedLayer))
}

const libraryDir = "/usr/local/lib"

// librariesOf maps the paths in an image to the files that a program is linked to.
func librariesOf(ctx context.Context, program string) (map[string]string, error) {
	program, err := filepath.EvalSymlinks(program) // Its own place may say where they are.
	if err != nil {
		return nil, err
	}
	listing, _ := process.Output(ctx, "ldd", program) // It fails for a static program.
	libraries := map[string]string{}
	for line := range strings.Lines(string(listing)) {
		switch words := strings.Fields(line); {
		case strings.Contains(line, "not found"):
			return nil, fmt.Errorf("%s needs %s, which this machine does not have", program, words[0])
		case len(words) >= 3 && words[1] == "=>" && !path.IsAbs(words[0]):
			libraries[path.Join(libraryDir, words[0])] = words[2]
		case len(words) >= 2 && path.IsAbs(words[0]):
			libraries[words[0]] = words[0]
		}
	}
	if loader := interpreterOf(program); loader != "" {
		libraries[loader] = loader
	}
	return libraries, nil
}

// Without their names nft lists protocols by number, and a restarted kube-proxy
// deletes every Service's rule as one that it does not know.
const protocols = "icmp 1 ICMP\ntcp 6 TCP\nudp 17 UDP\nsctp 132 SCTP\n"

func layerOf(files, links map[string]string) ([]byte, error) {
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	err := archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: "tmp/", Mode: 0o1777})
	err = errors.Join(err, archive.WriteHeader(&tar.Header{Name: "etc/protocols", Mode: 0o644, Size: int64(len(protocols))}))
	_, _ = io.WriteString(archive, protocols)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		data, readErr := os.ReadFile(files[name])
		err = errors.Join(err, readErr, archive.WriteHeader(&tar.Header{Name: name[1:], Mode: 0o755, Size: int64(len(data))}))
		_, _ = archive.Write(data) // Into memory; Close reports a wrong size.
	}
	for _, name := range slices.Sorted(maps.Keys(links)) {
		err = errors.Join(err, archive.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: name[1:], Linkname: links[name], Mode: 0o777}))
	}
	err = errors.Join(err, archive.Close())
	return layer.Bytes(), err
}
