package compile

import (
	"maps"
	"slices"
	"strings"

	"github.com/distribution/reference"

	"slipway/internal/config/problem"
	"slipway/internal/config/resolve"
	"slipway/internal/config/spec"
	"slipway/internal/node/versions"
)

// Images is the one resolver of image names. It remembers each that it gave
// out, so its list is what nodes will pull.
type Images struct {
	registry *spec.Registry
	programs map[string]string
	problems *problem.List
	// upstream maps each name that nodes use to where the image comes from.
	upstream map[string]string
}

func newImages(in Inputs, problems *problem.List) *Images {
	programs := in.Kubernetes.Images()
	programs[versions.Etcd] = versions.EtcdImage(in.Etcd)
	return &Images{&in.Spec.Cluster.Spec.Registry, programs, problems, map[string]string{}}
}

// Of returns the image of one of Kubernetes' own programs.
func (i *Images) Of(program string) string { return i.Resolve(i.programs[program], i.registry.At) }

// Resolve returns the name under which nodes pull an image.
func (i *Images) Resolve(image string, at problem.Place) string {
	named, err := reference.ParseNormalizedNamed(image)
	if err != nil {
		i.problems.Errorf(at, "%q is not an image; write one like registry.example.com/team/tool:1.2", image)
		return image
	}
	source := reference.TagNameOnly(named).String()
	target := source
	if base := i.registry.URL; base != "" && !strings.HasPrefix(source, base+"/") {
		repository := reference.Path(named)
		if i.registry.Layout == "flat" {
			repository = strings.ReplaceAll(repository, "/", "-")
		}
		target = base + "/" + repository + strings.TrimPrefix(source, named.Name())
	}
	switch other, taken := i.upstream[target]; {
	case !taken || other == target:
		i.upstream[target] = source
	case other != source && source != target:
		i.problems.Errorf(at, "%s and %s would both be %s in the registry; copy one there under another name, and use that", source, other, target)
	}
	return target
}

// Copy notes an image that the spec has placed in a registry itself.
func (i *Images) Copy(image, upstream string) { i.upstream[image] = upstream }

// Upstream returns where an image that was resolved comes from.
func (i *Images) Upstream(image string) string { return i.upstream[image] }

// List returns every image that nodes will pull.
func (i *Images) List() []string { return slices.Sorted(maps.Keys(i.upstream)) }

// rewriteAll returns copies of the manifests, with their images resolved.
func (i *Images) rewriteAll(given []resolve.Manifest) (manifests []resolve.Manifest) {
	for _, manifest := range given {
		manifest.Object = manifest.Object.DeepCopy()
		i.rewrite(manifest.Object.Object, manifest.At)
		manifests = append(manifests, manifest)
	}
	return manifests
}

// rewrite resolves the image of every container in an object, of whatever kind.
func (i *Images) rewrite(value any, at problem.Place) {
	switch value := value.(type) {
	case []any:
		for n, item := range value {
			i.rewrite(item, at.Item(n))
		}
	case fields:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if key != "containers" && key != "initContainers" && key != "volumes" {
				i.rewrite(value[key], at.Field(key))
				continue
			}
			for n, entry := range mappings(value, key) {
				i.rewriteField(entry, "image", at.Field(key).Item(n))
				if imageVolume, ok := entry["image"].(fields); ok {
					i.rewriteField(imageVolume, "reference", at.Field(key).Item(n).Field("image"))
				}
			}
		}
	}
}

func (i *Images) rewriteField(parent fields, name string, at problem.Place) {
	if image, ok := parent[name].(string); ok && image != "" {
		// Without a registry the object stays as it was written.
		if resolved := i.Resolve(image, at.Field(name)); i.registry.URL != "" {
			parent[name] = resolved
		}
	}
}
