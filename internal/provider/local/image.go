package local

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"slipway/internal/artifact"
	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
	"slipway/internal/sys/process"
)

//go:embed rootfs
var rootfs embed.FS

const (
	osRelease = "trixie"
	// The node image has three layers, from the least to the most often changed.
	osImage    = "localhost/slipway-os"
	storeImage = "localhost/slipway-store"
	nodeImage  = "localhost/slipway-node"
)

var osPackages = []string{"systemd", "systemd-sysv", "dbus", "cloud-init", "iproute2", "nftables", "iptables", "procps", "curl",
	"ca-certificates", "libseccomp2", "tzdata"}

func (p *Provider) ensureImage(ctx context.Context, store artifact.Set, agent artifact.File) (string, error) {
	top, err := overlay()
	if err != nil {
		return "", err
	}
	top[paths.AgentBinaryPath(agent.SHA256)] = agent
	base := osImage + ":" + revision.Hash([]any{osRelease, osPackages})
	middle := storeImage + ":" + revision.Hash([]string{base, store.Digest()})
	node := nodeImage + ":" + revision.Hash([]string{middle, top.Digest()})
	if p.hasImage(ctx, node) {
		return node, nil
	}
	if !p.hasImage(ctx, base) {
		p.cluster.Progress("building the nodes' system; this happens once and takes a minute or two")
		if err := p.buildOS(ctx, base); err != nil {
			return "", fmt.Errorf("cannot build the node image: %w", err)
		}
	}
	p.cluster.Progress("building the node image")
	if !p.hasImage(ctx, middle) {
		if err := p.addLayer(ctx, base, store, middle); err != nil {
			return "", err
		}
	}
	return node, p.addLayer(ctx, middle, top, node)
}

func overlay() (artifact.Set, error) {
	set := artifact.Set{}
	err := fs.WalkDir(rootfs, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := artifact.FileOf(func() (io.ReadCloser, error) { return rootfs.Open(name) })
		file.Executable = strings.HasSuffix(name, ".sh")
		set[strings.TrimPrefix(name, "rootfs")] = file
		return err
	})
	return set, err
}

func (p *Provider) hasImage(ctx context.Context, image string) bool {
	_, err := p.memory.Engine.run(ctx, "image", "inspect", "--format={{.Id}}", image)
	return err == nil
}

// buildOS prefers mmdebstrap, which needs only a Debian mirror and no registry.
func (p *Provider) buildOS(ctx context.Context, tag string) error {
	dir, err := os.MkdirTemp("", "slipway-os-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	bootstrapErr := p.bootstrapOS(ctx, dir, tag)
	if bootstrapErr == nil || ctx.Err() != nil {
		return bootstrapErr
	}
	recipe := fmt.Sprintf("FROM docker.io/library/debian:%s-slim\nRUN apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends %s"+
		" && apt-get clean && rm -f /usr/sbin/policy-rc.d\n", osRelease, strings.Join(osPackages, " "))
	if _, err = p.memory.Engine.feed(ctx, strings.NewReader(recipe), "build", "--tag", tag, "--file", "-", dir); err != nil {
		return fmt.Errorf("%w\nmmdebstrap, which needs no registry, failed too: %w", err, bootstrapErr)
	}
	return nil
}

func (p *Provider) bootstrapOS(ctx context.Context, dir, tag string) error {
	archive := filepath.Join(dir, "os.tar")
	args := []string{"--quiet", "--variant=minbase", "--include=" + strings.Join(osPackages, ","), "--dpkgopt=force-unsafe-io"}
	for _, unread := range []string{"doc", "man", "locale"} {
		args = append(args, "--dpkgopt=path-exclude=/usr/share/"+unread+"/*")
	}
	command := exec.CommandContext(ctx, "mmdebstrap", slices.Concat(args, []string{osRelease, archive}, strings.Fields(os.Getenv("SLIPWAY_DEBIAN_MIRROR")))...)
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) } // It must undo its mounts.
	if _, err := process.Run(command); err != nil {
		return err
	}
	return p.memory.Engine.change(ctx, "import", "--change=ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", archive, tag)
}

func (p *Provider) addLayer(ctx context.Context, from string, files artifact.Set, tag string) error {
	e, name := p.memory.Engine, p.networkName()+"-build"
	if err := p.launch(ctx, name, append(e.creation("create"), "--name="+name, "--network=none", "--label="+clusterLabel+"="+p.cluster.UID, from,
		bootScript)); err != nil {
		return err
	}
	archive := files.Tar(ctx)
	defer archive.Close()
	err := e.unpackInto(ctx, name, archive)
	if err == nil {
		err = e.change(ctx, "commit", "--change=LABEL "+clusterLabel+"=none", name, tag)
	}
	_, removeErr := p.remove(context.WithoutCancel(ctx), name)
	return errors.Join(err, removeErr)
}

// SaveImage writes an image of this machine's engine into dir, and returns the archive's path.
func SaveImage(ctx context.Context, image, dir string) (string, error) {
	e, err := findEngine(ctx)
	if err != nil {
		return "", err
	}
	archive := filepath.Join(dir, "image.tar")
	if _, err := e.run(ctx, "save", "--output", archive, "--", image); err != nil {
		return "", fmt.Errorf("%s is neither a file nor an image that %s has: %w", image, e, err)
	}
	return archive, nil
}
