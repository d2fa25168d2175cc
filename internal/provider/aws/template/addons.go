package template

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"slipway/internal/config/builtin"
	"slipway/internal/config/spec"
)

// Managed returns the add-ons that EKS manages, by name, but for the agent of Pod Identity.
func (c *Cluster) Managed() map[string]spec.EKSAddon {
	hadCNI := slices.ContainsFunc(slices.Collect(maps.Keys(c.AddonVersions)), func(key string) bool { return strings.HasPrefix(key, builtin.VPCCNI+"@") })
	return builtin.Managed(&c.Spec, hadCNI)
}

// AddonKey is that of an add-on among the AddonVersions. It changes with the minor, and so the add-on moves.
func (c *Cluster) AddonKey(name string) string {
	return fmt.Sprint(name, "@1.", c.Needs.Kubernetes.Minor)
}

// Versioned lists the add-ons that need an entry among the AddonVersions.
func (c *Cluster) Versioned() []string {
	names := slices.Sorted(maps.Keys(c.Managed()))
	if len(names) > 0 && c.hasPodIdentities() {
		names = append(names, spec.PodIdentityAgent)
	}
	return names
}

// addons is a stack of its own, since CloudFormation waits for their pods, which need nodes.
func (c *Cluster) addons() *Template {
	t := c.newTemplate("The add-ons that EKS manages")
	for name, given := range c.Managed() {
		// If one of the core leaves the stack, it runs on as the cluster's own.
		a := addon{ClusterName: c.name(), AddonName: name, ResolveConflicts: "OVERWRITE", PreserveOnDelete: slices.Contains(builtin.EKSCore, name),
			AddonVersion: t.known(cmp.Or(given.Version, c.AddonVersions[c.AddonKey(name)]), logicalName(name)+"Version")}
		if len(given.Values) > 0 {
			values, _ := json.Marshal(given.Values) // It was decoded from text.
			a.ConfigurationValues = string(values)
		}
		t.add(logicalName(name), a)
	}
	return t
}
