// Package versions says which Kubernetes releases Slipway supports and what
// goes with each.
package versions

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
)

// Versions of the node programs that do not follow Kubernetes.
const (
	Containerd = "2.3.7"
	Runc       = "1.4.5"
	CNIPlugins = "1.9.1"
)

// Release holds the default patch and the image tags of one minor. Slipway
// names the tags to kubeadm, so they hold for every patch.
type Release struct {
	Patch                int
	Etcd, CoreDNS, Pause string
}

// The supported range of minors.
const (
	OldestMinor = 33
	NewestMinor = 37
)

var releases = map[int]Release{
	33: {13, "3.5.33-0", "v1.12.0", "3.10"},
	34: {13, "3.6.16-0", "v1.12.1", "3.10.1"},
	35: {12, "3.6.16-0", "v1.13.1", "3.10.1"},
	36: {8, "3.6.16-0", "v1.14.2", "3.10.2"},
	37: {4, "3.7.1-0", "v1.14.6", "3.10.2"},
}

// AnyPatch is the patch of a version that names a minor only.
const AnyPatch = -1

// Kubernetes is a version 1.Minor.Patch. The zero value names none.
type Kubernetes struct{ Minor, Patch int }

var kubernetesPattern = regexp.MustCompile(`^v?(\d{1,3})\.(\d{1,3})(?:\.(\d{1,3}))?$`)

// Parse reads a supported version such as 1.34, 1.34.3 or v1.34.3.
func Parse(text string) (Kubernetes, error) {
	match := kubernetesPattern.FindStringSubmatch(text)
	if match == nil {
		return Kubernetes{}, fmt.Errorf("%q is not a version; write one like 1.34 or 1.34.3", text)
	}
	version := Kubernetes{Patch: AnyPatch}
	version.Minor, _ = strconv.Atoi(match[2])
	if match[3] != "" {
		version.Patch, _ = strconv.Atoi(match[3])
	}
	if _, ok := releases[version.Minor]; !ok || match[1] != "1" {
		return Kubernetes{}, fmt.Errorf("version %s is not supported; use 1.%d to 1.%d", text, OldestMinor, NewestMinor)
	}
	return version, nil
}

// Choose settles on an exact version: the first candidate that fits what is
// wanted, else the default patch of the wanted (or the newest) minor.
func Choose(wanted Kubernetes, candidates ...Kubernetes) Kubernetes {
	if wanted.IsZero() {
		wanted.Patch = AnyPatch
	}
	if wanted.Patch != AnyPatch {
		return wanted
	}
	for _, candidate := range candidates {
		if !candidate.IsZero() && (wanted.Minor == 0 || wanted.Minor == candidate.Minor) {
			return candidate
		}
	}
	if wanted.Minor == 0 {
		wanted.Minor = NewestMinor
	}
	return Kubernetes{wanted.Minor, releases[wanted.Minor].Patch}
}

// IsZero reports whether no version is named.
func (v Kubernetes) IsZero() bool { return v.Minor == 0 }

// Release returns what goes with v's minor.
func (v Kubernetes) Release() Release { return releases[v.Minor] }

// Tag is the version as upstream names its releases and images.
func (v Kubernetes) Tag() string { return "v" + v.String() }

func (v Kubernetes) String() string {
	if v.Patch == AnyPatch {
		return fmt.Sprintf("1.%d", v.Minor)
	}
	return fmt.Sprintf("1.%d.%d", v.Minor, v.Patch)
}

// MarshalText implements encoding.TextMarshaler.
func (v Kubernetes) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (v *Kubernetes) UnmarshalText(text []byte) (err error) {
	*v, err = Parse(string(text))
	return err
}

// Compare orders two exact versions.
func (v Kubernetes) Compare(other Kubernetes) int {
	return cmp.Or(v.Minor-other.Minor, v.Patch-other.Patch)
}
