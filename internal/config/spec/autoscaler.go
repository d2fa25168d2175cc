package spec

import (
	"slices"
	"strings"

	"slipway/internal/config/problem"
)

// Autoscaler configures cluster-autoscaler.
type Autoscaler struct {
	At       problem.Place     `json:"-"`
	Enabled  *bool             `json:"enabled,omitempty" doc:"Default: true once a pool has min below max."`
	Registry string            `json:"registry,omitempty" doc:"The registry of this image alone. Default: registry.url, else registry.k8s.io."`
	Image    string            `json:"image,omitempty" doc:"Another image, in place of the one that fits the cluster's version."`
	Args     map[string]Values `json:"args,omitempty" doc:"Flags, without dashes. A list repeats a flag."`
}

// Autoscales reports whether the cluster has the autoscaler.
func (s *ClusterSpec) Autoscales() bool {
	if s.Autoscaler.Enabled != nil {
		return *s.Autoscaler.Enabled && s.Provider.Cloud() != nil
	}
	return s.Provider.Cloud() != nil && slices.ContainsFunc(s.Pools, Pool.Scales)
}

func (a *Autoscaler) check(problems *problem.List) {
	if written := a.Registry; written != "" {
		a.Registry = strings.TrimRight(strings.TrimPrefix(written, "https://"), "/")
		if !isRegistryAddress(a.Registry) {
			problems.Unreadablef(a.At.Field("registry"), "is not a registry address; write one like registry.example.com:5000/mirror, in lower case")
		}
	}
	if a.Image != "" {
		checkImage(a.Image, a.At.Field("image"), problems)
	}
	if a.Image != "" && a.Registry != "" {
		problems.Errorf(a.At, "has image and registry; keep one")
	}
	checkArgs(a.Args, a.At.Field("args"), problems)
}
