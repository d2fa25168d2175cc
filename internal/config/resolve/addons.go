package resolve

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"slipway/internal/config/chart"
	"slipway/internal/config/document"
	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/paths"
	"slipway/internal/sys/process"
)

// Addons is what the user's add-ons come to.
type Addons struct {
	Objects []Manifest
	// Charts has an entry for each add-on that is one.
	Charts []Chart
}

// ReadAddons reads, builds or renders each add-on of a spec that is resolved.
func (reader Reader) ReadAddons(ctx context.Context, addons []spec.Addon, helm Helm, problems *problem.List) (all Addons) {
	r := reader.resolver(ctx, problems)
	for _, addon := range addons {
		switch {
		case addon.Helm != nil:
			rendered, objects := helm.render(ctx, addon, reader.Recorder, problems)
			all.Charts, all.Objects = append(all.Charts, rendered), append(all.Objects, objects...)
		case addon.Kustomize != "":
			all.Objects = append(all.Objects, r.objectsOf(addon, r.kustomize)...)
		default:
			all.Objects = append(all.Objects, r.objectsOf(addon, r.readManifests)...)
		}
	}
	checkDistinct(all.Objects, problems)
	all.Objects = append(all.Objects, releaseNamespaces(addons, all)...)
	return all
}

func (r *resolver) readManifests(addon spec.Addon) (manifests []Manifest) {
	isListed := func(at problem.Place, folder string) bool {
		return slices.ContainsFunc(addon.Manifests, func(other string) bool { return paths.Within(spec.LocalPath(at, other), folder) })
	}
	for i, written := range addon.Manifests {
		at := addon.At.Field("manifests").Item(i)
		files, err := document.Files(spec.LocalPath(at, written))
		if strings.Contains(written, "://") {
			r.problems.Errorf(at, "is an address; save the manifest as a file, so that it cannot change unseen")
		} else if err != nil {
			r.problems.Errorf(at, "%s: %v", spec.LocalPath(at, written), err)
		}
		if advice := otherFormat(written, files); advice != "" {
			r.problems.Errorf(at, "%s", advice)
			continue
		}
		for _, folder := range foldersWithManifests(spec.LocalPath(at, written)) {
			if !isListed(at, folder) {
				r.problems.Warnf(at, "its folder %s is not read; to apply that too, list it", filepath.Base(folder))
			}
		}
		for _, file := range files {
			data, err := document.ReadFile(file)
			if err != nil {
				r.problems.Errorf(at, "%s: %v", file, err)
			}
			manifests = append(manifests, ParseManifests(addon.Name, file, data, r.problems)...)
		}
	}
	return manifests
}

// foldersWithManifests returns those directly in dir that have one at any depth.
func foldersWithManifests(dir string) (folders []string) {
	entries, _ := os.ReadDir(dir) // A file has none.
	for _, entry := range entries {
		folder := filepath.Join(dir, entry.Name())
		if !entry.IsDir() || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		if _, err := document.Files(folder); err == nil || foldersWithManifests(folder) != nil {
			folders = append(folders, folder)
		}
	}
	return folders
}

// otherFormat says which field to use for a chart or a kustomization that stands under manifests.
func otherFormat(written string, files []string) string {
	for _, file := range files {
		dir := written
		if filepath.Base(written) == filepath.Base(file) {
			dir = filepath.Dir(written)
		}
		switch name := filepath.Base(file); {
		case strings.HasSuffix(name, ".tgz"):
			return "is a Helm chart; write helm: {chart: " + written + "} in place of manifests"
		case name == "Chart.yaml" && !holdsObjects(file):
			return "is a Helm chart; write helm: {chart: " + dir + "} in place of manifests"
		case (name == "kustomization.yaml" || name == "kustomization.yml") && !holdsObjects(file):
			return "is a kustomization; write kustomize: " + dir + " in place of manifests"
		}
	}
	return ""
}

// holdsObjects is true of a file of Flux's, which has a kind Kustomization too.
func holdsObjects(file string) bool {
	data, _ := document.ReadFile(file)
	return slices.ContainsFunc(ParseManifests("", file, data, &problem.List{}), func(m Manifest) bool {
		return m.Object.GroupVersionKind().Group != "kustomize.config.k8s.io"
	})
}

func (r *resolver) kustomize(addon spec.Addon) []Manifest {
	at := addon.At.Field("kustomize")
	if strings.Contains(addon.Kustomize, "://") {
		r.problems.Errorf(at, "is an address; check the directory out, so that it cannot change unseen")
		return nil
	}
	dir, _ := filepath.Abs(spec.LocalPath(at, addon.Kustomize)) // kustomize would take some relative paths for repositories.
	printed, err := process.Tool(exec.CommandContext(r.ctx, "kustomize", "build", dir), process.Kustomize)
	if err != nil {
		r.problems.Errorf(at, "%v", err)
	}
	return parsePrinted(addon.Name, at, string(printed), r.problems)
}

// withoutIdleHooks is for what was saved from helm template. Applied, a chart's uninstall Job would run at once.
func withoutIdleHooks(manifests []Manifest, problems *problem.List) []Manifest {
	return slices.DeleteFunc(manifests, func(m Manifest) bool {
		phases := chart.HookPhases(m.Object)
		isIdle := len(phases) > 0 && !chart.RunsOnApply(phases) && !slices.Contains(phases, "crd-install")
		if isIdle {
			problems.Warnf(m.At, "%s is a chart's %s hook, and is left out", kubeobj.Describe(m.Object), strings.Join(phases, " and "))
		}
		return isIdle
	})
}

// releaseNamespaces returns those that charts need and no add-on has. Claims and
// others' objects may come to lie in one, so it outlives its charts.
func releaseNamespaces(addons []spec.Addon, all Addons) (manifests []Manifest) {
	for _, rendered := range all.Charts {
		helm := addons[slices.IndexFunc(addons, func(a spec.Addon) bool { return a.Name == rendered.Addon })].Helm
		needed := Manifest{Addon: rendered.Addon, At: helm.At.Field("namespace"), Object: kubeobj.Reference("v1", "Namespace", "", helm.Namespace), Keep: true}
		isThere := slices.ContainsFunc(slices.Concat(all.Objects, manifests), func(m Manifest) bool { return m.Key() == needed.Key() })
		if !isThere && !rendered.Held && helm.Namespace != "default" && helm.Namespace != spec.DefaultNamespace {
			manifests = append(manifests, needed)
		}
	}
	return manifests
}

func checkDistinct(manifests []Manifest, problems *problem.List) {
	first := map[string]problem.Place{}
	for _, m := range manifests {
		if at, repeated := first[m.Key()]; repeated {
			problems.Errorf(m.At, "duplicate %s %s; the first is at %s", m.Object.GetKind(), m.Object.GetName(), at)
		}
		first[m.Key()] = m.At
	}
}
