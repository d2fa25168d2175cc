package plan

import (
	"fmt"
	"strings"
	"testing"

	"slipway/internal/cluster/live"
	"slipway/internal/config"
	"slipway/internal/config/compile"
	"slipway/internal/config/compile/compiletest"
	"slipway/internal/config/problem/problemtest"
	"slipway/internal/config/spec"
	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
	"slipway/internal/provider"
)

func specOf(t *testing.T, text string) *spec.ClusterSpec {
	input, _ := compiletest.Load(t, text)
	return &input.Cluster.Spec
}

func TestRangesAreFixedOnceThereAreMachines(t *testing.T) {
	old, next := specOf(t, "node: {}"), specOf(t, "kubernetes: {podCIDR: 10.200.0.0/16}")
	problemtest.ExpectError(t, refuseFixedFields(old, next, false), "")
	problemtest.ExpectError(t, refuseFixedFields(old, old, true), "")
	problemtest.ExpectError(t, refuseFixedFields(old, next, true), "c.yaml:5:16: spec.kubernetes.podCIDR: cannot change from 10.244.0.0/16 to 10.200.0.0/16, "+
		"since every node has its part of the old range; change it back, or create a new cluster")
}

func TestVersionsThatAClusterCannotReach(t *testing.T) {
	const at = "c.yaml:5:16: spec.kubernetes.version: "
	v33, v34, v35 := versions.Kubernetes{Minor: 33}, versions.Kubernetes{Minor: 34}, versions.Kubernetes{Minor: 35}
	next, halfUpgraded := specOf(t, "kubernetes: {version: '1.34'}"), []versions.Kubernetes{v33, v34}
	for name, c := range map[string]struct {
		wanted versions.Kubernetes
		away   []string
		want   string
	}{
		"finishing":  {wanted: v34},
		"going back": {wanted: v33, want: at + "1.33.0 is older than the 1.34.0 that the cluster runs, and there is no downgrade; to go back, restore a backup made before the upgrade"},
		"going on":   {wanted: v35, want: at + "1.35.0 skips a minor, as the cluster runs 1.33.0; upgrade to 1.34 first"},
		"a member is away": {wanted: v34, away: []string{"dev-control-plane-2"},
			want: at + "an upgrade needs the whole control plane, but dev-control-plane-2 is unreachable; bring it back, or replace it with slipway node replace --force"},
	} {
		t.Run(name, func(t *testing.T) {
			problemtest.ExpectError(t, refuseVersion(next, c.wanted, halfUpgraded, c.away), c.want)
		})
	}
	problemtest.ExpectError(t, refuseVersion(next, v34, []versions.Kubernetes{v34}, []string{"dev-control-plane-2"}), "")
}

func TestAnOldEtcdIsPatchedBeforeItsMinorMoves(t *testing.T) {
	member := live.NodeOn(provider.Machine{Name: "cp-1", Pool: revision.ControlPlanePool, Running: true}, live.Joined)
	member.Seen.Facts.Joined, member.Seen.Enrolled = true, true
	member.Seen.Revision = &revision.Revision{Components: []revision.Component{{Name: versions.Etcd, Image: versions.EtcdImage("3.5.21-0")}}}
	target := &config.Target{Spec: &spec.ClusterSpec{}, Desired: &compile.Desired{Kubernetes: versions.Kubernetes{Minor: 34}, Etcd: "3.6.5-0"}}
	const want = "brings etcd 3.6, which needs 3.5.26 or later before it, but cp-1 runs 3.5.21; first apply 1.33 with controlPlane.etcd.version: 3.5.33"
	if err := refuseEtcd(target, &live.Cluster{Nodes: live.Nodes{member}}); err == nil || !strings.HasSuffix(err.Error(), want) {
		t.Errorf("got %v", err)
	}
}

func TestWhereObjectsAreStoredIsFixed(t *testing.T) {
	with := func(args string) *spec.ClusterSpec { return specOf(t, "controlPlane: {apiServer: {args: {"+args+"}}}") }
	for args, want := range map[string]string{
		"etcd-prefix: /registry/":                               "",
		"etcd-servers-overrides: '/events#https://events:2379'": "",
		"etcd-prefix: /other":                                   "args.etcd-prefix: cannot change from its default to /other, since the API server would not find what it has stored",
		"etcd-servers-overrides: '/pods#https://pods:2379'":     "args.etcd-servers-overrides: cannot change from its default to /pods#https://pods:2379",
	} {
		if err := refuseFixedFields(with(""), with(args), true); (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v", args, err)
		}
	}
}
