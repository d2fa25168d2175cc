package spec

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"slipway/internal/aws/awsname"
	"slipway/internal/config/problem"
)

// LocalPath returns where a path that the input names at a place lies: it
// starts at the file that holds it, or at the home directory.
func LocalPath(at problem.Place, path string) string {
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(at.Position().File), path)
}

// PathField is a field that names something on the CLI's machine. It may be empty.
type PathField struct {
	At   problem.Place
	Path *string
}

// Local returns where that lies.
func (f PathField) Local() string { return LocalPath(f.At, *f.Path) }

// BundleField returns artifacts.bundle.
func (s *ClusterSpec) BundleField() PathField {
	return PathField{s.Artifacts.At.Field("bundle"), &s.Artifacts.Bundle}
}

// BundleName is that of artifacts.bundle in WithPaths.
const BundleName = "bundle"

// accessFields holds, by name, the paths that every command needs, whatever the cluster is to become.
func (s *ClusterSpec) accessFields() map[string]PathField {
	fields := map[string]PathField{BundleName: s.BundleField()}
	login := func(at problem.Place, identity, knownHosts *string) {
		for name, path := range map[string]*string{"identityFile": identity, "knownHostsFile": knownHosts} {
			fields[name] = PathField{at.Field(name), path}
		}
	}
	if ssh := s.Provider.SSH; ssh != nil {
		login(ssh.At, &ssh.IdentityFile, &ssh.KnownHostsFile)
	}
	if cloud := s.Provider.Cloud(); cloud != nil && cloud.Bastion != nil {
		login(cloud.Bastion.At, &cloud.Bastion.IdentityFile, &cloud.Bastion.KnownHostsFile)
	}
	return fields
}

// WithPaths returns a copy in which locate has set the bundle and the files for SSH, as far as the spec names them.
func (s *ClusterSpec) WithPaths(locate func(name string, field PathField) string) *ClusterSpec {
	next := *s
	for _, cloud := range []**AWS{&next.Provider.AWS, &next.Provider.EKS} {
		if *cloud != nil && (*cloud).Bastion != nil {
			*cloud = new(**cloud)
			(*cloud).Bastion = new(*(*cloud).Bastion)
		}
	}
	if next.Provider.SSH != nil {
		next.Provider.SSH = new(*next.Provider.SSH)
	}
	if next.portable == nil {
		next.portable = map[string]string{}
	}
	for name, field := range next.accessFields() {
		if *field.Path == "" {
			continue
		}
		if s.portable == nil {
			next.portable[name] = field.portable()
		}
		*field.Path = locate(name, field)
	}
	return &next
}

// Located returns a copy whose paths hold from any directory of this machine.
func (s *ClusterSpec) Located() *ClusterSpec {
	return s.WithPaths(func(_ string, field PathField) string {
		located, _ := filepath.Abs(field.Local()) // Without a working directory, opening it says so.
		return located
	})
}

// Portable returns a copy for the state. Its paths tell no more of this machine than the spec does.
func (s *ClusterSpec) Portable() *ClusterSpec {
	next := s.WithPaths(func(_ string, field PathField) string { return *field.Path })
	for name, field := range next.accessFields() {
		*field.Path = next.portable[name]
	}
	return next
}

func (f PathField) portable() string {
	if filepath.IsAbs(f.Local()) {
		return *f.Path
	}
	return f.Local()
}

// pathFields lists every path of the input.
func (in *Input) pathFields() []PathField {
	s := &in.Cluster.Spec
	fields := slices.Collect(maps.Values(s.accessFields()))
	if !awsname.IsAddress(s.State) {
		fields = append(fields, PathField{s.At.Field("state"), &s.State})
	}
	for _, source := range in.Sources() {
		fields = append(fields, PathField{source.At.Field("file"), &source.File}, PathField{source.At.Field("secretFile"), &source.SecretFile})
	}
	for _, block := range in.Blocks() {
		fields = append(fields, PathField{block.At.Field("unitsDir"), &block.UnitsDir})
	}
	for _, addon := range s.Addons {
		fields = append(fields, PathField{addon.At.Field("kustomize"), &addon.Kustomize})
		for i := range addon.Manifests {
			fields = append(fields, PathField{addon.At.Field("manifests").Item(i), &addon.Manifests[i]})
		}
		if addon.Helm != nil && addon.Helm.IsLocal() {
			fields = append(fields, PathField{addon.Helm.At.Field("chart"), &addon.Helm.Chart})
		}
	}
	return fields
}

// Sources lists all that the cluster names.
func (in *Input) Sources() []*Source {
	s := &in.Cluster.Spec
	sources := []*Source{s.Registry.CA, s.Registry.Credentials}
	if s.Backup != nil {
		sources = append(sources, s.Backup.Credentials)
	}
	for _, component := range s.ControlPlane.Components() {
		for _, file := range component.Files {
			sources = append(sources, file.From)
		}
	}
	for _, addon := range s.Addons {
		for i := 0; addon.Helm != nil && i < len(addon.Helm.ValuesFrom); i++ {
			sources = append(sources, &addon.Helm.ValuesFrom[i].Source)
		}
	}
	for _, block := range in.Blocks() {
		sources = append(sources, block.sources()...)
	}
	return slices.DeleteFunc(sources, func(source *Source) bool { return source == nil })
}

func (n *Node) sources() (sources []*Source) {
	if n.Proxy != nil {
		sources = append(sources, n.Proxy.Credentials)
	}
	for _, file := range n.Files {
		sources = append(sources, file.From)
	}
	for _, unit := range n.Units {
		sources = append(sources, unit.From)
		for _, dropIn := range unit.DropIns {
			sources = append(sources, dropIn.From)
		}
	}
	for _, part := range n.UserData {
		sources = append(sources, part.From)
	}
	for _, hook := range n.Hooks {
		sources = append(sources, hook.From)
	}
	return sources
}
