// Package config turns a spec into what a cluster should be. It touches no cluster.
package config

import (
	"context"
	"maps"
	"os"
	"slices"
	"time"

	"slipway/internal/artifact"
	"slipway/internal/aws/awsvalue"
	"slipway/internal/config/builtin"
	"slipway/internal/config/compile"
	"slipway/internal/config/problem"
	"slipway/internal/config/resolve"
	"slipway/internal/config/spec"
	"slipway/internal/node/keyring"
	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
)

// Target is a spec, resolved and compiled.
type Target struct {
	*compile.Desired
	Spec *spec.ClusterSpec
	// Declared are the spec's add-ons, after the charts of Slipway's own.
	Declared []spec.Addon
	// Written is the user's add-ons, with their images as written.
	Written resolve.Addons
	// Bundle is nil if artifacts come from upstream.
	Bundle *artifact.Bundle
	// Keyring says which keys the Revisions use and trust.
	Keyring keyring.Keyring
	// Recorder has what the input read. It is nil for a target that was rebuilt from a cluster.
	Recorder *resolve.Recorder
}

// Offline compiles a spec without a cluster, a network or a container engine.
func Offline(ctx context.Context, input *spec.Input, problems *problem.List) (*Target, error) {
	return build(ctx, input, occasion{charts: thisMachine}, problems)
}

// ForBundle is Offline, but for fetching charts.
func ForBundle(ctx context.Context, input *spec.Input, problems *problem.List) (*Target, error) {
	return build(ctx, input, occasion{charts: anywhere}, problems)
}

// WithArtifacts is ForBundle, but for reading the spec's bundle or mirror, which must be there.
func WithArtifacts(ctx context.Context, input *spec.Input, problems *problem.List) (*Target, error) {
	return build(ctx, input, occasion{needsBundle: true, charts: anywhere}, problems)
}

// Running is what compiling needs to know of the cluster that a spec is for.
type Running struct {
	Kubernetes versions.Kubernetes
	DigestKey  string
	Defaults   versions.Defaults
	Etcd       string
	Keyring    keyring.Keyring
	// EnforcesPolicies is set if the last apply had platform.networkPolicy on.
	EnforcesPolicies bool
	// ReadObject reads a Secret or a ConfigMap that the input lacks.
	ReadObject func(context.Context, spec.ObjectKey) (map[string][]byte, error)
	Releases   resolve.Releases
	// Cloud is nil off AWS. Pools is what the last apply gave each.
	Cloud Cloud
	Pools map[string]compile.Kept
	// Replay is set for a rollback.
	Replay *resolve.Replay
}

// For compiles a spec for one cluster.
func For(ctx context.Context, cluster Running, input *spec.Input, problems *problem.List) (*Target, error) {
	return build(ctx, input, occasion{cluster: &cluster, needsBundle: true, charts: ownSources}, problems)
}

// occasion is what a spec is compiled for.
type occasion struct {
	// cluster is nil when there is none to ask.
	cluster     *Running
	needsBundle bool
	charts      reach
}

// outside implements resolve.Outside.
type outside struct{ Running }

func (o outside) Object(ctx context.Context, key spec.ObjectKey) (map[string][]byte, error) {
	return o.ReadObject(ctx, key)
}

func (outside) Pin(ctx context.Context, remote revision.Remote) (revision.Remote, error) {
	return awsvalue.Pin(ctx, remote)
}

func (outside) Read(ctx context.Context, remote revision.Remote) ([]byte, error) {
	return awsvalue.Read(ctx, remote)
}

func build(ctx context.Context, input *spec.Input, o occasion, problems *problem.List) (*Target, error) {
	target := &Target{Spec: &input.Cluster.Spec}
	cluster := Running{DigestKey: "offline", Defaults: versions.NewestDefaults}
	var beyond resolve.Outside
	if o.cluster != nil {
		cluster, beyond = *o.cluster, outside{*o.cluster}
	}
	target.Spec.Defaults = cluster.Defaults
	candidates := []versions.Kubernetes{cluster.Kubernetes}
	if location := BundleLocation(target.Spec.Located()); location != "" && (o.needsBundle || !artifact.IsAddress(location)) {
		var err error
		if target.Bundle, err = artifact.Open(ctx, location); err == nil {
			candidates = append(candidates, target.Bundle.Kubernetes)
		} else if o.needsBundle {
			problems.Errorf(target.Spec.Artifacts.At, "%v", err)
		} else {
			problems.Warnf(target.Spec.Artifacts.At, "%v", err) // It may be about to be made from this very spec.
		}
	}
	version := versions.Choose(target.Spec.Kubernetes.Wanted(), candidates...)
	if target.Spec.Provider.EKS != nil {
		version.Patch = versions.AnyPatch // AWS chooses it.
	}
	target.Recorder = resolve.NewRecorder(input, cluster.DigestKey, cluster.Replay)
	reader := resolve.Reader{Input: input, Outside: beyond, Recorder: target.Recorder}
	reader.Resolve(ctx, problems)
	fetch := func(ctx context.Context, chart artifact.Chart) (string, error) {
		return target.chartFile(ctx, chart, o.charts)
	}
	in := compile.Inputs{Spec: input, Kubernetes: version, Etcd: target.chooseEtcd(version, cluster, problems), DigestKey: cluster.DigestKey}
	askCloud(ctx, cluster, &in, problems)
	target.Declared = slices.Concat(builtin.Charts(in.Builtin()), target.Spec.Addons)
	target.Written = reader.ReadAddons(ctx, target.Declared, resolve.Helm{Kubernetes: version, Fetch: fetch, Cluster: cluster.Releases}, problems)
	in.Addons = target.Written
	target.enforceOwnPolicies(cluster)
	target.Desired = compile.Compile(in, problems)
	return target.WithKeys(keysFor(target.Spec, cluster)), problems.Err()
}

// BackupLogin reads backup.credentials alone. It returns nil if there is no input, or that cannot be read.
func BackupLogin(ctx context.Context, cluster Running, input *spec.Input) []byte {
	if input == nil || input.Cluster.Spec.Backup == nil {
		return nil
	}
	reader := resolve.Reader{Input: input, Outside: outside{cluster}, Recorder: resolve.NewRecorder(input, cluster.DigestKey, cluster.Replay)}
	reader.ResolveBackupLogin(ctx, &problem.List{})
	return input.Cluster.Spec.Backup.Login.Data
}

// BundleLocation returns the path or address of a spec's bundle; "" if it has none.
func BundleLocation(s *spec.ClusterSpec) string {
	if location := s.Artifacts.Bundle + s.Artifacts.Mirror; location != "" {
		return location
	}
	return os.Getenv("SLIPWAY_BUNDLE")
}

// Registry returns the spec's private registry.
func (t *Target) Registry() artifact.Registry {
	registry := t.Spec.Registry
	private := artifact.Registry{Host: registry.Host(), Insecure: registry.Insecure, CA: registry.CAValue.Data}
	if registry.Login.Known {
		private.DockerConfig = compile.DockerConfig(registry, &problem.List{}) // Compiling reports its faults.
	}
	return private
}

// Preloads reports whether nodes are sent their images. With a private registry they pull them.
func (t *Target) Preloads() bool { return t.Spec.Registry.URL == "" }

// Needs returns, by path, the programs and images that a Revision needs and a node's store lacks.
func (t *Target) Needs(r *revision.Revision, arch string, has []string) map[string]artifact.Key {
	needs := map[string]artifact.Key{}
	if r.Hosted {
		return needs
	}
	for _, name := range versions.Binaries() {
		needs[paths.BinaryPath(r.Kubernetes, name)] = artifact.Key{Kind: artifact.Binary, Arch: arch, Name: name}
	}
	own := slices.Collect(maps.Values(t.Kubernetes.Images()))
	isOwn := func(image string) bool { return slices.Contains(own, image) || versions.IsEtcdImage(image) }
	for _, image := range r.Images {
		if t.Preloads() && isOwn(image) {
			needs[paths.ImagePath(image)] = artifact.Key{Kind: artifact.Image, Arch: arch, Name: image}
		}
	}
	for _, image := range t.extraImages(arch) {
		if t.Preloads() && !isOwn(image) {
			needs[paths.ExtraImagePath(image)] = artifact.Key{Kind: artifact.Image, Arch: arch, Name: image}
		}
	}
	maps.DeleteFunc(needs, func(path string, _ artifact.Key) bool { return slices.Contains(has, path) })
	return needs
}

// extraImages lists those of the built-in add-ons that the spec asks for, and all else that the bundle has.
func (t *Target) extraImages(arch string) (images []string) {
	if t.Bundle != nil && t.Bundle.Kubernetes == t.Kubernetes {
		images = slices.DeleteFunc(t.Bundle.Images(arch), func(image string) bool {
			isBuiltIn := slices.ContainsFunc(builtin.Recipes(), func(r artifact.Recipe) bool { return r.Image == image })
			return isBuiltIn && !t.mayName(image)
		})
	}
	for _, addon := range builtin.Wanted(t.Spec) {
		for _, recipe := range addon.Images {
			images = append(images, recipe.Image)
		}
	}
	return images
}

// mayName reports whether some object may have the image. The target of a node command knows no objects.
func (t *Target) mayName(image string) bool {
	if t.Images == nil {
		return len(t.Spec.Addons) > 0
	}
	return t.Images.Upstream(image) != ""
}

// DefaultAddonTimeout is how long an object may take to become ready.
const DefaultAddonTimeout = 5 * time.Minute

// declared returns the add-on of that name; the zero value for one of Slipway's that is no chart.
func (t *Target) declared(name string) spec.Addon {
	if i := slices.IndexFunc(t.Declared, func(a spec.Addon) bool { return a.Name == name }); i >= 0 {
		return t.Declared[i]
	}
	return spec.Addon{}
}

// HookTimeout is how long each hook of a chart may take, waited for or not.
func (t *Target) HookTimeout(name string) time.Duration {
	return t.declared(name).Timeout.Or(DefaultAddonTimeout)
}

// AddonTimeout is zero for an add-on that is not waited for.
func (t *Target) AddonTimeout(name string) time.Duration {
	if !t.declared(name).Waits() {
		return 0
	}
	return t.HookTimeout(name)
}
