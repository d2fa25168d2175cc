package config

import (
	"cmp"
	"slices"

	"slipway/internal/artifact"
	"slipway/internal/config/problem"
	"slipway/internal/node/versions"
)

// chooseEtcd returns the tag of etcd's image. A cluster keeps its own until the next minor of
// Kubernetes, so a newer Slipway restarts no etcd, and asks no registry or bundle for a new image.
func (t *Target) chooseEtcd(version versions.Kubernetes, cluster Running, problems *problem.List) string {
	pinned, etcd := version.Release().Etcd, t.Spec.ControlPlane.Etcd
	if named := string(etcd.Version); versions.EtcdMinor(named) == versions.EtcdMinor(pinned) {
		return named + "-0"
	} else if named != "" {
		problems.Errorf(etcd.At.Field("version"), "is not of etcd %s, which goes with Kubernetes 1.%d; remove it", versions.EtcdMinor(pinned), version.Minor)
	}
	tags := []string{pinned, version.FirstEtcd()}
	if cluster.Kubernetes.Minor == version.Minor {
		tags = slices.Insert(tags, 0, cmp.Or(cluster.Etcd, version.FirstEtcd()))
	}
	for _, tag := range tags {
		if t.Bundle != nil && slices.ContainsFunc(t.Bundle.Files, func(e artifact.Entry) bool { return e.Name == versions.EtcdImage(tag) }) {
			return tag
		}
	}
	return tags[0]
}
