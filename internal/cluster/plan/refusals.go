package plan

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"slipway/internal/cluster/live"
	"slipway/internal/config"
	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
	"slipway/internal/node/shape"
	"slipway/internal/node/versions"
	"slipway/internal/state"
)

// RefuseFixedFields lists the changes that a cluster with that state cannot take.
func RefuseFixedFields(record state.Record, applied *spec.ClusterSpec, target *config.Target) error {
	hasMachines := record.Founder != "" || record.Founded || record.IsRestoring() || len(record.Pools) > 0
	return refuseFixedFields(applied, target.Spec, hasMachines)
}

// RefuseChange refuses what a cluster that runs one target would refuse of another.
func RefuseChange(old, next *config.Target) error {
	err := refuseFixedFields(old.Spec, next.Spec, true)
	if next.Spec.Kubernetes.Version == "" || old.Spec.Kubernetes.Version == "" {
		return err // The version is kept, or only the cluster knows it.
	}
	wanted := versions.Choose(next.Spec.Kubernetes.Wanted(), old.Kubernetes, next.Kubernetes)
	return errors.Join(err, refuseVersion(next.Spec, wanted, []versions.Kubernetes{old.Kubernetes}, nil))
}

// storeFlags are those of the API server that say where its objects lie. With another value, the store looks empty.
var storeFlags = []string{"etcd-prefix", "etcd-servers-overrides"}

// storeSetting returns what matters of such a flag: Events may move, as they are short-lived.
func storeSetting(s *spec.ClusterSpec, flag string) string {
	values := slices.DeleteFunc(strings.Split(strings.Join(s.ControlPlane.APIServer.Args[flag], ","), ","), func(value string) bool {
		return value == "" || strings.HasPrefix(value, "/events#") || (flag == "etcd-prefix" && path.Join("/", value) == "/registry")
	})
	return cmp.Or(strings.Join(slices.Sorted(slices.Values(values)), ","), "its default")
}

// refuseFixedFields lists the changes that no running cluster can take.
func refuseFixedFields(old, next *spec.ClusterSpec, hasMachines bool) error {
	var problems problem.List
	fixed := func(at problem.Place, before, after any, why string) {
		if before != after {
			problems.Errorf(at, "cannot change from %v to %v, since %s; change it back, or create a new cluster", before, after, why)
		}
	}
	fixed(next.Provider.At, old.Provider.Name(), next.Provider.Name(), "the machines cannot move")
	if !hasMachines {
		return problems.Err()
	}
	fixed(next.Kubernetes.At.Field("podCIDR"), old.Kubernetes.PodCIDR, next.Kubernetes.PodCIDR, "every node has its part of the old range")
	fixed(next.Kubernetes.At.Field("serviceCIDR"), old.Kubernetes.ServiceCIDR, next.Kubernetes.ServiceCIDR, "every Service has its address from the old range")
	fixed(next.Kubernetes.At.Field("cni"), old.Kubernetes.CNI, next.Kubernetes.CNI, "every pod is on the old network")
	for _, flag := range storeFlags {
		fixed(next.ControlPlane.APIServer.At.Field("args").Field(flag), storeSetting(old, flag), storeSetting(next, flag),
			"the API server would not find what it has stored")
	}
	if before, after := old.Provider.Local, next.Provider.Local; before != nil && after != nil {
		fixed(after.At.Field("isolated"), before.Isolated, after.Isolated, "each machine's routes are set when it is made")
		fixed(after.At.Field("subnet"), fmt.Sprintf("%q", before.Subnet), fmt.Sprintf("%q", after.Subnet), "every node has its address from the old range")
	}
	if before, after := old.Provider.Cloud(), next.Provider.Cloud(); before != nil && after != nil {
		const why = "every machine is in the old network"
		quoted := func(value any) string { return fmt.Sprintf("%q", value) }
		fixed(after.Network.At.Field("topology"), before.Network.Topology, after.Network.Topology, why)
		fixed(after.Network.At.Field("cidr"), quoted(before.Network.CIDR), quoted(after.Network.CIDR), why)
		fixed(after.Network.At.Field("vpcID"), quoted(before.Network.VPCID), quoted(after.Network.VPCID), why)
		if next.Provider.AWS != nil {
			fixed(next.ControlPlane.Endpoint.At.Field("internal"), old.IsPrivate(), next.IsPrivate(), "the API would get another address")
		}
	}
	return problems.Err()
}

// refuseVersions says why the nodes cannot go to the target's Kubernetes, if they cannot.
func refuseVersions(target *config.Target, seen *live.Cluster) error {
	inForce := seen.Nodes.Versions()
	if seen.Hosted && seen.Record.Founded {
		inForce = append(inForce, seen.Record.Kubernetes) // No node is newer than the control plane.
	}
	away := seen.Nodes.Where(func(n live.Node) bool { return n.IsControlPlane() && n.IsSilent() })
	if err := refuseVersion(target.Spec, target.Kubernetes, inForce, away.Names()); err != nil {
		return err
	}
	return refuseEtcd(target, seen)
}

// refuseEtcd keeps a member from a new minor while it has a patch with known faults in upgrading.
func refuseEtcd(target *config.Target, seen *live.Cluster) error {
	var problems problem.List
	for _, n := range seen.Nodes.ControlPlane() {
		etcd, _ := n.Seen.Revision.Component(versions.Etcd)
		if least := versions.EtcdNeededBefore(etcd.Image, target.Etcd); least != "" && target.Etcd != "" {
			before := versions.Kubernetes{Minor: target.Kubernetes.Minor - 1}
			problems.Errorf(target.Spec.Kubernetes.At.Field("version"),
				"brings etcd %s, which needs %s or later before it, but %s runs %s; first apply 1.%d with controlPlane.etcd.version: %s",
				versions.EtcdMinor(target.Etcd), least, n.Name, versions.EtcdOf(etcd.Image), before.Minor, versions.EtcdOf(before.Release().Etcd))
			break
		}
	}
	return problems.Err()
}

// refuseVersion is given the versions in force, the oldest first, and the control-plane nodes that are away.
func refuseVersion(next *spec.ClusterSpec, wanted versions.Kubernetes, inForce []versions.Kubernetes, away []string) error {
	if len(inForce) == 0 {
		return nil
	}
	var problems problem.List
	at, oldest, newest := next.Kubernetes.At.Field("version"), inForce[0], inForce[len(inForce)-1]
	switch {
	case wanted.Compare(newest) < 0:
		problems.Errorf(at, "%s is older than the %s that the cluster runs, and there is no downgrade; to go back, restore a backup made before the upgrade", wanted, newest)
	case wanted.Minor > oldest.Minor+1:
		problems.Errorf(at, "%s skips a minor, as the cluster runs %s; upgrade to 1.%d first", wanted, oldest, oldest.Minor+1)
	case wanted != oldest && len(away) > 0:
		problems.Errorf(at, "an upgrade needs the whole control plane, but %s is unreachable; bring it back, or replace it with slipway node replace --force", away[0])
	}
	return problems.Err()
}

// refuseMachines refuses what would wipe a node that is meant to stay.
func (p *planner) refuseMachines() error {
	hosts := map[string]string{}
	for _, n := range p.Nodes {
		if other, taken := hosts[n.Address]; taken && n.Stays && n.Host != "" && n.Address != "" {
			return fmt.Errorf("the hosts %s and %s are one machine, %s; keep one", other, n.Host, n.Address)
		}
		hosts[n.Address] = n.Host
	}
	if lone := p.members(revision.ControlPlanePool); len(lone) == 1 && lone[0].IsJoined() && slices.Contains(lone[0].ShapeDrift(), shape.Mount(paths.EtcdDir)) {
		return fmt.Errorf("a change to the mount at %s would hide the only copy of etcd; take a backup, and restore it with this spec", paths.EtcdDir)
	}
	return nil
}
