package artifact

import (
	"context"
	"debug/buildinfo"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"slipway/internal/node/versions"
	"slipway/internal/sys/process"
)

// BusyboxImage is in a bundle made from binaries, so that there is something to run.
const BusyboxImage = "docker.io/library/busybox:stable"

func coreRecipes(version versions.Kubernetes) []Recipe {
	images := version.Images()
	list := []Recipe{
		{Image: images[versions.Pause], Programs: []string{"busybox"},
			Entrypoint: []string{"sh", "-c", "trap exit TERM INT; while :; do sleep 86400 & wait; done"}},
		{Image: BusyboxImage, Programs: []string{"busybox"}},
		{Image: images[versions.Etcd], Programs: []string{"etcd"}, extras: []string{"etcdutl", "etcdctl"}},
		{Image: images[versions.KubeProxy], Programs: []string{versions.KubeProxy, "nft"}, extras: []string{IPTables}},
		{Image: images[versions.CoreDNS], Programs: []string{versions.CoreDNS}, Entrypoint: []string{versions.CoreDNS}},
	}
	for _, name := range []string{versions.APIServer, versions.ControllerManager, versions.Scheduler} {
		list = append(list, Recipe{Image: images[name], Programs: []string{name}})
	}
	return list
}

var authenticator = Recipe{Image: versions.AuthenticatorImage, Programs: []string{versions.Authenticator}, Entrypoint: []string{versions.Authenticator}}

var versionPattern = regexp.MustCompile(`v\d+\.\d+\.\d+`)

// InspectBinaries says what a directory of programs is for, and what it lacks.
func InspectBinaries(ctx context.Context, dir string) (version versions.Kubernetes, arch string, err error) {
	needed := versions.Binaries()
	for _, r := range coreRecipes(versions.Choose(version)) {
		needed = append(needed, r.Programs...)
	}
	if !isFile(filepath.Join(dir, "etcdctl")) { // That of 3.5 restores too.
		needed = append(needed, "etcdutl")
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
// An optional image is left out if its first program is not there.
func (w *Writer) AddBinaries(ctx context.Context, dir, arch string, optional []Recipe, progress func(string)) error {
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
	for _, r := range slices.Concat(coreRecipes(w.index.Kubernetes), []Recipe{authenticator}, optional) {
		if !isFile(filepath.Join(dir, r.Programs[0])) {
			continue
		}
		progress("making " + r.Image)
		image, err := r.build(ctx, dir, arch)
		if err != nil {
			return fmt.Errorf("cannot make %s: %w", r.Image, err)
		}
		if err := w.Add(Key{Image, arch, r.Image}, func(out io.Writer) error { return writeImage(out, r.Image, image) }); err != nil {
			return err
		}
	}
	return nil
}
