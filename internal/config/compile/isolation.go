package compile

import (
	"regexp"
	"slices"
	"strings"

	"slipway/internal/config/spec"
	"slipway/internal/node/paths"
)

// aptSettings finds the key of a cloud-config that can name a package mirror.
var aptSettings = regexp.MustCompile(`(?m)^apt:`)

// checkIsolation refuses what an isolated node could never fetch.
func (b *builder) checkIsolation(pool spec.Pool) {
	cloud := b.cluster.Provider.Cloud()
	if cloud == nil || cloud.Network.Topology != spec.Isolated || cloud.Network.SkipEndpoints {
		return
	}
	for i, file := range b.revision.Files {
		if file.Remote != nil && file.Remote.Region != cloud.Region {
			b.problems.Errorf(b.origins[i], "comes from %s, but an isolated node reaches only %s; replicate the value there", file.Remote.Region, cloud.Region)
		}
	}
	// Amazon Linux has its packages in S3, and a user's own image may have a mirror.
	hasMirror := b.revision.Hosted || strings.HasPrefix(pool.Image, "ami-") || b.node.Proxy != nil ||
		slices.ContainsFunc(b.node.Files, func(f spec.File) bool { return paths.Within(f.Path, "/etc/apt") }) ||
		slices.ContainsFunc(b.node.UserData, func(part spec.UserData) bool { return aptSettings.Match(part.Value.Data) })
	if len(b.revision.Packages) > 0 && !hasMirror {
		b.problems.Errorf(pool.At, "pool %s needs the packages %s, but isolated nodes reach no package mirror; name yours in a file under /etc/apt, or set proxy",
			pool.Name, strings.Join(slices.Compact(slices.Sorted(slices.Values(b.revision.Packages))), ", "))
	}
}
