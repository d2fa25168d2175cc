// Package render writes what a spec comes to as files, for people to read.
package render

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"slipway/internal/config/compile"
	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
)

// indexName lists what a render wrote, so that the next removes that and no more.
const indexName = ".slipway-render"

type file struct {
	content []byte
	link    string
	mode    fs.FileMode
}

// Write renders into dir. Secrets are left out.
func Write(dir string, desired *compile.Desired, templates map[string][]byte) error {
	files, err := collect(desired)
	if err != nil {
		return err
	}
	for name, template := range templates {
		files[filepath.Join("cloudformation", name)] = file{content: template, mode: 0o644}
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	listed, _ := root.ReadFile(indexName) // The first render finds none.
	earlier := strings.Split(string(listed), "\n")
	for name := range files {
		if isForeign(root, name, earlier) {
			return fmt.Errorf("%s is in the way, and render did not write it; name another directory", filepath.Join(dir, name))
		}
	}
	remove(root, earlier)
	var index strings.Builder
	for _, name := range slices.Sorted(maps.Keys(files)) {
		index.WriteString(name + "\n")
		err = errors.Join(err, put(root, name, files[name]))
	}
	return errors.Join(err, root.WriteFile(indexName, []byte(index.String()), 0o644))
}

// isForeign reports whether a name would still be taken once the earlier render is removed.
func isForeign(root *os.Root, name string, earlier []string) bool {
	info, err := root.Lstat(name)
	if err != nil {
		return false
	}
	if !info.IsDir() {
		return !slices.Contains(earlier, name)
	}
	entries, _ := fs.ReadDir(root.FS(), name)
	return len(entries) == 0 || slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return isForeign(root, filepath.Join(name, entry.Name()), earlier)
	})
}

// remove takes files, and the directories that this empties.
func remove(root *os.Root, names []string) {
	for _, name := range names {
		for name != "." && root.Remove(name) == nil {
			name = filepath.Dir(name)
		}
	}
}

func put(root *os.Root, name string, f file) error {
	if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	if f.link != "" {
		return root.Symlink(f.link, name)
	}
	return errors.Join(root.WriteFile(name, f.content, 0o600), root.Chmod(name, f.mode))
}

func collect(desired *compile.Desired) (map[string]file, error) {
	files := map[string]file{}
	for _, pool := range desired.Pools {
		files[filepath.Join(pool.Name, "user-data")] = file{content: pool.UserData, mode: 0o644}
		for _, f := range pool.Revision.Files {
			if f.Secret {
				f.Content = []byte(revision.Masked + "\n")
			}
			// Links to programs would lead nowhere here.
			if !paths.Within(f.Link, paths.StoreDir) {
				files[filepath.Join(pool.Name, "root", f.Path)] = file{f.Content, f.Link, fs.FileMode(f.Mode).Perm()}
			}
		}
		for _, component := range pool.Revision.Components {
			if component.Pod != "" {
				files[filepath.Join(pool.Name, "root", paths.ManifestPath(component.Name))] = file{content: []byte(component.Pod), mode: 0o600}
			}
		}
	}
	manifests := slices.Clone(desired.Addons)
	for _, chart := range desired.Charts {
		manifests = append(manifests, chart.Hooks...)
	}
	for _, manifest := range manifests {
		text, err := yaml.Marshal(manifest.Hidden.Mask(masked(manifest.Object)))
		if err != nil {
			return nil, err
		}
		name := filepath.Join("manifests", strings.ReplaceAll(manifest.Addon, "/", "-")+".yaml")
		if manifest.Addon == compile.KarpenterAddon {
			name = filepath.Join("karpenter", manifest.Object.GetName()+".yaml")
		}
		files[name] = file{content: slices.Concat(files[name].content, []byte("---\n"), text), mode: 0o644}
	}
	return files, nil
}

// masked returns an object's fields, without its values if it is a Secret.
func masked(object *unstructured.Unstructured) map[string]any {
	if object.GetKind() != "Secret" {
		return object.Object
	}
	fields := object.DeepCopy().Object
	for _, field := range []string{"data", "stringData"} {
		values, _ := fields[field].(map[string]any)
		for key := range values {
			values[key] = revision.Masked
		}
	}
	// A Secret that was saved from a cluster has its values here again.
	unstructured.RemoveNestedField(fields, "metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration")
	return fields
}
