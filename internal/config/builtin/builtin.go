// Package builtin holds the add-ons that Slipway brings, one in each file. Their
// objects take the same path as those of users' add-ons.
package builtin

import (
	"strings"

	"slipway/internal/artifact"
	"slipway/internal/config/problem"
	"slipway/internal/config/resolve"
	"slipway/internal/config/spec"
	"slipway/internal/node/versions"
)

var all = []Addon{signIn, podIdentity, cloudController, Autoscaler, Karpenter, networkPolicy, policyGuard, storage, ebs, metrics, loadBalancer,
	devicePlugin, repair}

// OfFirstRelease names those beside which a spec could always bring objects of the same names.
var OfFirstRelease = []string{SignIn, cloudController.Name, Autoscaler.Name}

// Addon is all that Slipway knows of one.
type Addon struct {
	Name string
	// Wanted reports whether a spec asks for it, and where.
	Wanted func(*spec.ClusterSpec) (problem.Place, bool)
	// Objects may be nil.
	Objects func(Inputs) []fields
	// Chart, if set, returns upstream's chart of it, which is rendered as a user's is.
	Chart func(Inputs) spec.Addon
	// Keeps picks out the objects that stay when the add-on leaves. It may be nil.
	Keeps func(kind string) bool
	// Images are sent to nodes while the add-on is wanted, and say how a bundle makes them from programs.
	// Nodes pull any other.
	Images []artifact.Recipe
	// Rights are what it may do on AWS, and Endpoints the services that it calls there.
	Rights    func(*spec.Cluster) []Right
	Endpoints []string
	// Account is its service account in kube-system, if that has a role of its own. Without one, it has the control plane's.
	Account string
}

// Inputs is what an add-on's objects follow from.
type Inputs struct {
	Name string
	// Account is the id of the AWS account, if a role has to be named.
	Account string
	// Seed is a secret of the cluster's that never changes.
	Seed       string
	Cluster    *spec.ClusterSpec
	Kubernetes versions.Kubernetes
	Images     Images
	Problems   *problem.List
	// At is where the spec asks for the add-on.
	At problem.Place
}

// Images names images as nodes pull them.
type Images interface {
	Resolve(image string, at problem.Place) string
	// Copy notes an image that the spec has placed in a registry itself.
	Copy(image, upstream string)
}

func (in Inputs) image(recipe artifact.Recipe) string { return in.Images.Resolve(recipe.Image, in.At) }

// fields is a part of an object whose Go type is not worth importing.
type fields = map[string]any

// Wanted lists those that a spec asks for.
func Wanted(cluster *spec.ClusterSpec) (addons []Addon) {
	for _, addon := range all {
		if _, isWanted := addon.Wanted(cluster); isWanted {
			addons = append(addons, addon)
		}
	}
	return addons
}

// Manifests returns the objects of all that a spec asks for.
func Manifests(in Inputs) (manifests []resolve.Manifest) {
	for _, addon := range Wanted(in.Cluster) {
		if addon.Objects == nil {
			continue
		}
		in.At, _ = addon.Wanted(in.Cluster)
		for _, manifest := range resolve.ManifestsOf(addon.Name, in.At, addon.Objects(in)) {
			manifest.Keep = addon.Keeps != nil && addon.Keeps(manifest.Object.GetKind())
			manifests = append(manifests, manifest)
		}
	}
	return manifests
}

// Charts returns the charts of all that a spec asks for.
func Charts(in Inputs) (charts []spec.Addon) {
	for _, addon := range Wanted(in.Cluster) {
		if addon.Chart != nil {
			charts = append(charts, addon.Chart(in))
		}
	}
	return charts
}

// Recipes lists the images of every add-on.
func Recipes() (recipes []artifact.Recipe) {
	for _, addon := range all {
		recipes = append(recipes, addon.Images...)
	}
	return recipes
}

// IsOwn reports whether an add-on is Slipway's. No user's can have such a name.
func IsOwn(name string) bool { return strings.HasPrefix(name, "slipway/") }
