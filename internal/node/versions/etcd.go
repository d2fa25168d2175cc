package versions

import (
	"strings"

	"golang.org/x/mod/semver"
)

const etcdRepository = UpstreamRegistry + "/etcd:"

// EtcdImage returns upstream's image of a tag such as 3.6.5-0.
func EtcdImage(tag string) string { return etcdRepository + tag }

// IsEtcdImage reports whether an image is one of EtcdImage's.
func IsEtcdImage(image string) bool { return strings.HasPrefix(image, etcdRepository) }

// firstEtcd holds the tags that Slipway's first release had, where they are not today's.
var firstEtcd = map[int]string{33: "3.5.21-0", 36: "3.6.8-0"}

// FirstEtcd is the tag that a cluster of the first release runs, and that its bundles hold.
func (v Kubernetes) FirstEtcd() string {
	if tag, differs := firstEtcd[v.Minor]; differs {
		return tag
	}
	return v.Release().Etcd
}

// EtcdOf returns the version, such as 3.6.5, of an image of etcd or of its tag.
func EtcdOf(image string) string {
	version, _, _ := strings.Cut(image[strings.LastIndex(image, ":")+1:], "-")
	return version
}

// EtcdMinor is EtcdOf without the patch.
func EtcdMinor(image string) string {
	return strings.TrimPrefix(semver.MajorMinor("v"+EtcdOf(image)), "v")
}

// upgradableEtcd holds, for a minor, the first patch from which etcd's own guides allow an upgrade.
var upgradableEtcd = map[string]string{"3.5": "3.5.26", "3.6": "3.6.11"}

// EtcdNeededBefore returns the version that a member must reach before it goes from one image to the other; "" if it may go now.
func EtcdNeededBefore(from, to string) string {
	least := upgradableEtcd[EtcdMinor(from)]
	if EtcdMinor(from) == EtcdMinor(to) || semver.Compare("v"+EtcdOf(from), "v"+least) >= 0 {
		return ""
	}
	return least
}
