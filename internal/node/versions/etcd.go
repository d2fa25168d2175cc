package versions

import (
	"slices"
	"strings"

	"golang.org/x/mod/semver"
)

const etcdRepository = UpstreamRegistry + "/etcd:"

// EtcdImage returns upstream's image of a tag such as 3.6.5-0.
func EtcdImage(tag string) string { return etcdRepository + tag }

// IsEtcdImage reports whether an image is one of EtcdImage's.
func IsEtcdImage(image string) bool { return strings.HasPrefix(image, etcdRepository) }

// releasedEtcd holds the tags that earlier releases of Slipway pinned, the oldest first.
var releasedEtcd = map[int][]string{
	33: {"3.5.21-0", "3.5.31-0"},
	34: {"3.6.5-0"},
	35: {"3.6.6-0"},
	36: {"3.6.8-0"},
	37: {"3.7.0-0"},
}

// EtcdTags lists every tag that a cluster or a bundle of this minor may have by default, the oldest first.
func (v Kubernetes) EtcdTags() []string {
	return append(slices.Clone(releasedEtcd[v.Minor]), v.Release().Etcd)
}

// CompareEtcd orders two images of etcd, or their tags, by version.
func CompareEtcd(a, b string) int { return semver.Compare("v"+EtcdOf(a), "v"+EtcdOf(b)) }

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
	if EtcdMinor(from) == EtcdMinor(to) || CompareEtcd(from, least) >= 0 {
		return ""
	}
	return least
}
