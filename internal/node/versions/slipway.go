package versions

import (
	"runtime/debug"

	"golang.org/x/mod/semver"
)

// slipway is set by the linker for a release.
var slipway string

// Slipway returns this program's version, or "devel" if it is no release.
func Slipway() string {
	if slipway != "" {
		return slipway
	}
	if info, ok := debug.ReadBuildInfo(); ok && semver.IsValid(info.Main.Version) {
		return info.Main.Version
	}
	return "devel"
}

// IsOlder reports whether release a of Slipway came before release b.
// Development builds have no order.
func IsOlder(a, b string) bool {
	return semver.IsValid(a) && semver.IsValid(b) && semver.Compare(a, b) < 0
}

// Defaults numbers the sets of defaults. A cluster keeps the one that it was created with.
type Defaults int

const (
	// NodeReserves is the first set that reserves resources for the system, and shuts pods down with their node.
	NodeReserves Defaults = 1
	// ProductionAWS is the first that opens no sshd, and has the other defaults that docs/aws.md gives for new clusters.
	ProductionAWS Defaults = 2
	// EncryptedSecrets is the first that encrypts Secrets in etcd.
	EncryptedSecrets Defaults = 3
	// BindingPolicies is the first in which a NetworkPolicy is either enforced or refused.
	BindingPolicies Defaults = 4
	// NewestDefaults is what a new cluster gets.
	NewestDefaults = BindingPolicies
)
