package config

import (
	"testing"

	"slipway/internal/artifact"
	"slipway/internal/config/compile/compiletest"
	"slipway/internal/config/problem/problemtest"
	"slipway/internal/node/versions"
)

func TestAClusterKeepsItsEtcdUntilKubernetesChanges(t *testing.T) {
	at := func(minor, patch int, etcd string) Running {
		return Running{Kubernetes: versions.Kubernetes{Minor: minor, Patch: patch}, Etcd: etcd}
	}
	for name, c := range map[string]struct {
		cluster              Running
		named, bundled, want string
		warns                bool
	}{
		"new":                     {Running{}, "", "", "3.6.16-0", false},
		"new, from an old bundle": {Running{}, "", "3.6.8-0", "3.6.8-0", true},
		"of the first release":    {at(36, 2, ""), "", "", "3.6.8-0", true},
		"running":                 {at(36, 2, "3.6.12-0"), "", "", "3.6.12-0", true},
		"running, with a bundle":  {at(36, 2, "3.6.8-0"), "", "3.6.16-0", "3.6.16-0", false},
		"patched":                 {at(36, 1, "3.6.12-0"), "", "", "3.6.16-0", false},
		"patched, and ahead":      {at(36, 1, "3.6.18-0"), "", "", "3.6.18-0", false},
		"upgraded":                {at(35, 2, "3.6.6-0"), "", "", "3.6.16-0", false},
		"named":                   {at(36, 2, ""), "version: 3.6.14", "", "3.6.14-0", false},
	} {
		t.Run(name, func(t *testing.T) {
			input, problems := compiletest.Load(t, "controlPlane: {etcd: {"+c.named+"}}")
			target := &Target{Spec: &input.Cluster.Spec}
			if c.bundled != "" {
				target.Bundle = &artifact.Bundle{}
				target.Bundle.Files = []artifact.Entry{{Key: artifact.Key{Name: versions.EtcdImage(c.bundled)}}}
			}
			problemtest.Equal(t, target.chooseEtcd(versions.Kubernetes{Minor: 36, Patch: 2}, c.cluster, problems), c.want)
			want := ""
			if c.warns {
				want = "warning: c.yaml:5:18: spec.controlPlane.etcd.version: etcd " + versions.EtcdOf(c.want) +
					" lacks fixes that 3.6.16 has; name that version here once your bundle or registry has its image, or upgrade Kubernetes"
			}
			problemtest.Expect(t, problems, want)
		})
	}
}
