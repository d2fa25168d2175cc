package config

import (
	"cmp"
	"slices"

	"slipway/internal/artifact"
	"slipway/internal/config/problem"
	"slipway/internal/migrate"
	"slipway/internal/node/versions"
)

// chooseEtcd returns the tag of etcd's image. A cluster keeps its own until Kubernetes' version
// changes, so a newer Slipway alone asks no registry or bundle for a new image.
func (t *Target) chooseEtcd(version versions.Kubernetes, cluster Running, problems *problem.List) string {
	pinned, etcd := version.Release().Etcd, t.Spec.ControlPlane.Etcd
	if named := string(etcd.Version); versions.EtcdMinor(named) == versions.EtcdMinor(pinned) {
		return named + "-0"
	} else if named != "" {
		problems.Errorf(etcd.At.Field("version"), "is not of etcd %s, which goes with Kubernetes 1.%d; remove it", versions.EtcdMinor(pinned), version.Minor)
	}
	tags := version.EtcdTags()
	running := cmp.Or(cluster.Etcd, migrate.UnrecordedEtcd(version))
	slices.Reverse(tags)
	if cluster.Kubernetes == version || cluster.Kubernetes.Minor == version.Minor && versions.CompareEtcd(running, pinned) > 0 {
		tags = slices.Insert(tags, 0, running)
	}
	chosen := tags[max(0, slices.IndexFunc(tags, t.bundlesEtcd))]
	if t.Spec.Provider.EKS == nil && versions.CompareEtcd(chosen, pinned) < 0 {
		problems.Warnf(etcd.At.Field("version"), "etcd %s lacks fixes that %s has; name that version here once your bundle or registry has its image, or upgrade Kubernetes",
			versions.EtcdOf(chosen), versions.EtcdOf(pinned))
	}
	return chosen
}

func (t *Target) bundlesEtcd(tag string) bool {
	return t.Bundle != nil && slices.ContainsFunc(t.Bundle.Files, func(e artifact.Entry) bool { return e.Name == versions.EtcdImage(tag) })
}
