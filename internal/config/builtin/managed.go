package builtin

import (
	"slices"
	"strconv"

	"slipway/internal/config/spec"
)

// VPCCNI is the add-on of EKS's pod network.
const VPCCNI = "vpc-cni"

// EKSCore are the add-ons that every EKS cluster runs, whether EKS manages them or not.
var EKSCore = []string{VPCCNI, "kube-proxy", "coredns"}

// Managed returns the add-ons that EKS is to manage, by name. hadCNI says that it has managed VPCCNI
// before: if that left, it would keep its last settings. What the spec names wins over Slipway's own.
func Managed(cluster *spec.ClusterSpec, hadCNI bool) map[string]spec.EKSAddon {
	managed, platform := map[string]spec.EKSAddon{}, cluster.Platform
	if cluster.Provider.EKS == nil {
		return managed
	}
	// CloudFormation waits in vain for an add-on whose pods have no node.
	if cluster.HasProductionDefaults() && cluster.FixedNodes() > 0 {
		for _, name := range EKSCore {
			managed[name] = spec.EKSAddon{}
		}
	}
	if _, isManaged := managed[VPCCNI]; isManaged || hadCNI || platform.NetworkPolicy != nil {
		managed[VPCCNI] = spec.EKSAddon{Values: fields{"enableNetworkPolicy": strconv.FormatBool(platform.NetworkPolicy != nil)}}
	}
	if platform.Storage != nil {
		managed[EBSAddon] = spec.EKSAddon{}
	}
	if platform.Metrics != nil {
		managed["metrics-server"] = spec.EKSAddon{}
	}
	for _, addon := range cluster.Addons {
		if addon.EKS != nil {
			managed[addon.Name] = spec.EKSAddon{Version: addon.EKS.Version, Values: spec.MergeFields(managed[addon.Name].Values, addon.EKS.Values)}
		}
	}
	return managed
}

// WithOwnRoles lists the wanted add-ons whose service accounts have a role of their own.
func WithOwnRoles(cluster *spec.ClusterSpec) []Addon {
	return slices.DeleteFunc(Wanted(cluster), func(addon Addon) bool {
		return addon.Account == "" || (addon.Name == Autoscaler.Name && cluster.Provider.EKS == nil) // On EC2 that one needs no issuer.
	})
}
