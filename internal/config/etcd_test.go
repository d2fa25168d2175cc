package config

import (
	"testing"

	"slipway/internal/config/compile/compiletest"
	"slipway/internal/config/problem/problemtest"
	"slipway/internal/node/versions"
)

func TestAClusterKeepsItsEtcdUntilTheNextMinor(t *testing.T) {
	at := func(minor int, etcd string) Running {
		return Running{Kubernetes: versions.Kubernetes{Minor: minor}, Etcd: etcd}
	}
	for name, c := range map[string]struct {
		cluster     Running
		named, want string
	}{
		"new":                  {Running{}, "", "3.6.16-0"},
		"of the first release": {at(36, ""), "", "3.6.8-0"},
		"running":              {at(36, "3.6.12-0"), "", "3.6.12-0"},
		"upgraded":             {at(35, "3.6.6-0"), "", "3.6.16-0"},
		"named":                {at(36, ""), "version: 3.6.14", "3.6.14-0"},
	} {
		t.Run(name, func(t *testing.T) {
			input, problems := compiletest.Load(t, "controlPlane: {etcd: {"+c.named+"}}")
			target := &Target{Spec: &input.Cluster.Spec}
			problemtest.Equal(t, target.chooseEtcd(versions.Kubernetes{Minor: 36}, c.cluster, problems), c.want)
			problemtest.Expect(t, problems, "")
		})
	}
}
