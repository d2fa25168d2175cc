package rehearsal

import (
	"bytes"
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"slipway/internal/config/iam"
	"slipway/internal/config/spec"
	"slipway/internal/node/paths"
	"slipway/internal/node/versions"
)

// dependents holds, for a flag that names a file, the prefix of those that need it.
var dependents = map[string]string{
	"encryption-provider-config":               "encryption-provider-config-",
	"authorization-webhook-config-file":        "authorization-webhook-",
	"authentication-token-webhook-config-file": "authentication-token-webhook-",
	"audit-webhook-config-file":                "audit-webhook-",
}

var kmsProvider = regexp.MustCompile(`\bkms"?\s*:`)

func (s *standIn) fitComponents() {
	plane := &s.Cluster.Spec.ControlPlane
	for name, component := range map[string]*spec.Component{
		versions.APIServer: &plane.APIServer, versions.ControllerManager: &plane.ControllerManager, versions.Scheduler: &plane.Scheduler} {
		s.fitComponent(component, path.Join(paths.ConfigDir, name))
	}
}

// fitComponent leaves out the files that are not at hand, as the component
// parses each of them, and then every file and flag that needs one.
func (s *standIn) fitComponent(component *spec.Component, dir string) {
	gone, flags := s.missingInVolumes(component), []string{}
	for count := -1; count != len(gone); {
		count = len(gone)
		component.Files = without(component.Files, func(file *spec.ComponentFile) bool {
			if !s.cannotUse(file, gone) {
				return false
			}
			gone, flags = append(gone, path.Join(dir, file.Name)), append(flags, file.Flag)
			return true
		})
	}
	drop := func(needs func(flag string, values spec.Values) bool) {
		for _, flag := range slices.Sorted(maps.Keys(component.Args)) {
			if needs(flag, component.Args[flag]) {
				s.notes.skipf(component.At.Field("args").Field(flag), "needs a file that is not at hand")
				delete(component.Args, flag)
				flags = append(flags, flag)
			}
		}
	}
	drop(func(_ string, values spec.Values) bool {
		return firstNamed(gone, []byte(strings.Join(values, " "))) != ""
	})
	drop(func(flag string, _ spec.Values) bool {
		return slices.ContainsFunc(flags, func(f string) bool { return dependents[f] != "" && strings.HasPrefix(flag, dependents[f]) })
	})
	if modes := component.Args["authorization-mode"]; modes != nil && slices.Contains(flags, "authorization-webhook-config-file") {
		s.notes.replacef(component.At.Field("args").Field("authorization-mode"), "has no Webhook, whose kubeconfig is not at hand")
		kept := slices.DeleteFunc(strings.Split(strings.Join(modes, ","), ","), func(mode string) bool { return mode == "Webhook" })
		component.Args["authorization-mode"] = spec.Values{strings.Join(kept, ",")}
	}
}

func (s *standIn) cannotUse(file *spec.ComponentFile, gone []string) bool {
	switch needed := firstNamed(gone, file.Value.Data); {
	case s.lacks(file.From, file.At, file.Name):
	case needed != "":
		s.notes.skipf(file.At, "%s is left out, as it needs %s", file.Name, needed)
	case file.Flag == "encryption-provider-config" && s.Cluster.Spec.Provider.Cloud() != nil && kmsProvider.Match(file.Value.Data):
		s.notes.skipf(file.At, "%s is left out, as its KMS plugin needs AWS", file.Name)
	default:
		return false
	}
	return true
}

// firstNamed returns the first of the names that stands in a text as a whole.
func firstNamed(names []string, text []byte) string {
	words := bytes.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\r\n\"',:={}[]", r) })
	for _, name := range names {
		if slices.ContainsFunc(words, func(word []byte) bool { return string(word) == name }) {
			return name
		}
	}
	return ""
}

// missingInVolumes lists the node's files that are not at hand, as the pod sees them.
func (s *standIn) missingInVolumes(component *spec.Component) (names []string) {
	for _, file := range s.Cluster.Spec.ControlPlane.Node.Files {
		if s.missing[file.From] == "" {
			continue
		}
		names = append(names, file.Path) // kubeadm mounts some directories where they lie.
		for _, volume := range component.ExtraVolumes {
			if paths.Within(file.Path, volume.HostPath) {
				names = append(names, volume.MountPath+strings.TrimPrefix(file.Path, volume.HostPath))
			}
		}
	}
	return names
}

func (s *standIn) fitSignIn(ctx context.Context) {
	authentication := &s.Cluster.Spec.Authentication
	signIn := authentication.AWS
	if signIn == nil {
		return
	}
	if signIn.Image != "" {
		if err := s.images.get(ctx, signIn.Image); err != nil {
			s.notes.replacef(signIn.At.Field("image"), "the default image, as %v", err)
			signIn.Image = ""
		}
	}
	if signIn.Image == "" && !s.images.hasOwn(versions.AuthenticatorImage) {
		s.notes.skipf(signIn.At, "is left out, as the bundle has no authenticator")
		authentication.AWS = nil
		return
	}
	s.notes.skipf(signIn.At, "the authenticator runs with these mappings, but signing in needs STS")
	if i := slices.Index(signIn.BackendMode, iam.AccessEntries); i >= 0 {
		s.notes.replacef(signIn.At.Field("backendMode"), "%s stands in for %s", iam.DynamicFile, iam.AccessEntries)
		signIn.BackendMode[i] = iam.DynamicFile
	}
	for i, mapping := range signIn.IdentityMappings {
		if mapping.Backend == iam.AccessEntries {
			signIn.IdentityMappings[i].Backend = iam.DynamicFile
		}
	}
}
