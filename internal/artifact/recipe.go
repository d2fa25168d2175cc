package artifact

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"slipway/internal/sys/process"
)

// Recipe is an image that can be made of programs and their libraries.
type Recipe struct {
	// Image is its upstream name.
	Image      string
	Programs   []string
	Entrypoint []string
	// extras are programs that it gets if they are there.
	extras []string
}

// IPTables is the one program that is iptables, iptables-save and the rest. Its
// extensions lie beside it, in the directory xtables.
const IPTables = "xtables-nft-multi"

const binDir = "/usr/local/bin"

// rootFS is what an image holds: files of this machine, and links, by their paths in the image.
type rootFS struct {
	files, links map[string]string
	env          []string
}

func (c *rootFS) addProgram(ctx context.Context, dir, name string) error {
	program, inImage := filepath.Join(dir, name), path.Join(binDir, name)
	if !isFile(program) {
		return fmt.Errorf("%s lacks %s", dir, name)
	}
	c.files[inImage] = program
	libraries, err := librariesOf(ctx, program)
	if err != nil {
		return err
	}
	maps.Copy(c.files, libraries)
	switch name {
	case "busybox":
		applets, err := process.Output(ctx, program, "--list")
		for applet := range strings.FieldsSeq(string(applets)) {
			c.links["/bin/"+applet] = inImage
		}
		return err
	case IPTables:
		return c.addIPTables(ctx, dir)
	default:
		return nil
	}
}

func (c *rootFS) addIPTables(ctx context.Context, dir string) error {
	const extensionDir = libraryDir + "/xtables"
	for _, name := range []string{"iptables", "iptables-save", "iptables-restore", "ip6tables", "ip6tables-save", "ip6tables-restore"} {
		c.links[path.Join(binDir, name)] = IPTables
	}
	c.env = append(c.env, "XTABLES_LIBDIR="+extensionDir)
	extensions, err := os.ReadDir(filepath.Join(dir, "xtables"))
	for _, extension := range extensions {
		file := filepath.Join(dir, "xtables", extension.Name())
		libraries, err := librariesOf(ctx, file)
		if err != nil {
			return err
		}
		maps.Copy(c.files, libraries)
		c.files[path.Join(extensionDir, extension.Name())] = file
	}
	return err
}

func (r Recipe) build(ctx context.Context, dir, arch string) (v1.Image, error) {
	c := rootFS{map[string]string{}, map[string]string{}, []string{"PATH=" + binDir + ":/bin", "LD_LIBRARY_PATH=" + libraryDir}}
	extras := slices.DeleteFunc(slices.Clone(r.extras), func(name string) bool { return !isFile(filepath.Join(dir, name)) })
	for _, name := range slices.Concat(r.Programs, extras) {
		if err := c.addProgram(ctx, dir, name); err != nil {
			return nil, err
		}
	}
	layer, err := layerOf(c.files, c.links)
	if err != nil {
		return nil, err
	}
	base, err := mutate.ConfigFile(mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON), &v1.ConfigFile{
		OS: "linux", Architecture: arch, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Entrypoint: r.Entrypoint, Env: c.env},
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
