package builtin

import (
	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
)

// repair lets the agents of a pool watch over each other on EKS, where none runs on the control plane.
var repair = Addon{
	Name: "slipway/repair",
	Wanted: func(cluster *spec.ClusterSpec) (problem.Place, bool) {
		return cluster.At.Field("pools"), cluster.Provider.EKS != nil && cluster.Repairs()
	},
	Objects: func(Inputs) []fields {
		return grantee{"Group", "system:nodes", systemNamespace}.grantAs("slipway:repair-nodes", "Cluster", rule("", "nodes", "list"))
	},
}
