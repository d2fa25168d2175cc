package config

import (
	"slices"

	"slipway/internal/config/resolve"
	"slipway/internal/config/spec"
	"slipway/internal/node/kubeobj"
)

// enforceOwnPolicies turns platform.networkPolicy on for a spec that leaves it out, but has a NetworkPolicy in an add-on.
func (t *Target) enforceOwnPolicies(cluster Running) {
	hasPolicy := slices.ContainsFunc(t.Written.Objects, func(m resolve.Manifest) bool { return kubeobj.IsNetworkPolicy(m.Object) })
	mayHavePolicy := slices.ContainsFunc(t.Written.Charts, func(c resolve.Chart) bool { return c.Held })
	if t.Spec.RefusesPolicies() && (hasPolicy || mayHavePolicy && cluster.EnforcesPolicies) {
		t.Spec.Platform.NetworkPolicy = &spec.Program{}
	}
}
