//go:build e2e

package e2e

import (
	"fmt"
	"testing"
	"time"
)

func awaitEtcd(t *testing.T, c *cluster, members int) {
	t.Helper()
	eventually(t, 2*time.Minute, func() error {
		etcd := c.status(t).Etcd
		for _, member := range etcd {
			if !member.Healthy || member.Learner {
				return fmt.Errorf("a member is not well: %+v", etcd)
			}
		}
		if len(etcd) != members {
			return fmt.Errorf("etcd has not %d members: %+v", members, etcd)
		}
		return nil
	})
}

// staysDownWithoutData moves a member's data aside and kills it, as one does with a damaged member.
func staysDownWithoutData(t *testing.T, c *cluster, node string) {
	t.Helper()
	c.on(t, node, "mv /var/lib/etcd/member /var/lib/etcd/aside; kill -KILL $(pgrep --oldest --exact etcd)")
	c.awaitOn(t, node, "grep -rq 'cannot fetch cluster info' /var/log/pods/kube-system_etcd-*")
	c.on(t, node, "test ! -e /var/lib/etcd/member/wal")
}

func TestThreeControlPlaneNodes(t *testing.T) {
	c := newCluster(t, "ha", 8)
	c.extend(t, "  controlPlane:\n    count: 1\n    apiServer: {args: {event-ttl: 1h}}\n")
	c.apply(t)
	w := startWriter(t, c)

	step(t, "TheFounderStartsNoEmptyEtcd", func(t *testing.T) {
		staysDownWithoutData(t, c, "control-plane-1")
		c.on(t, "control-plane-1", "rm -rf /var/lib/etcd/member; mv /var/lib/etcd/aside /var/lib/etcd/member")
		// kubelet would wait for an API server that has no store, before it starts etcd.
		c.on(t, "control-plane-1", "kill -KILL $(pgrep --oldest --exact kube-apiserver); systemctl restart kubelet")
		w.getsThrough(t)
		c.await(t, 3*time.Minute, slipwayBin, "check")
	})
	step(t, "OneGrowsToThree", func(t *testing.T) {
		c.edit(t, "count: 1", "count: 3")
		c.apply(t)
		awaitEtcd(t, c, 3)
		equal(t, "the third node, by the old kubeconfig", c.kubectl(t, "get", "nodes", "-o", "jsonpath={.items[2].metadata.name}"), "ha-control-plane-3")
	})
	step(t, "AFlagRollsWithNoFailedRequest", func(t *testing.T) {
		_, before := w.counts()
		c.edit(t, "event-ttl: 1h", "event-ttl: 2h")
		contains(t, c.apply(t), "control-plane (3 nodes, one at a time)")
		contains(t, c.on(t, "control-plane-3", "pgrep -af '^kube-apiserver'"), "--event-ttl=2h")
		others := c.pids(t, "control-plane-2", "kube-apiserver") + c.pids(t, "control-plane-3", "kube-apiserver")
		reverts(t, c, c.edit(t, "event-ttl", "no-such-flag"), "x ha-control-plane-1 reverted", "The other 2 nodes were not touched.")
		equal(t, "the other API servers", c.pids(t, "control-plane-2", "kube-apiserver")+c.pids(t, "control-plane-3", "kube-apiserver"), others)
		_, after := w.counts()
		equal(t, "failed requests", fmt.Sprint(after[len(before):]), "[]")
	})
	step(t, "TheFirstNodeDiesAndIsReplaced", func(t *testing.T) {
		dead := c.powerCut(t, "control-plane-1")
		w.getsThrough(t)
		c.try(slipwayBin, "node", "reboot", "control-plane-2", "--yes").fails(t, "would lose its quorum")
		c.try(slipwayBin, "node", "replace", "control-plane-1", "--yes").fails(t, "use --force")
		c.slipway(t, "node", "replace", "control-plane-1", "--force", "--yes")
		equal(t, "the machine is the same", c.containerID(t, "control-plane-1") == dead, false)
		awaitEtcd(t, c, 3)
	})
	step(t, "AnotherIsCutOffAndReturns", func(t *testing.T) {
		c.on(t, "control-plane-2", `nft 'add table inet cut; add chain inet cut in { type filter hook input priority -10; }; add rule inet cut in iifname eth0 drop
			add chain inet cut out { type filter hook output priority -10; }; add rule inet cut out oifname eth0 drop'`)
		w.getsThrough(t)
		eventually(t, time.Minute, func() error {
			for _, member := range c.status(t).Etcd {
				if member.Name == "ha-control-plane-2" && !member.Healthy {
					return nil
				}
			}
			return fmt.Errorf("status does not show the member as unhealthy: %+v", c.status(t).Etcd)
		})
		w.getsThrough(t)
		c.on(t, "control-plane-2", "nft delete table inet cut")
		awaitEtcd(t, c, 3)
	})
	step(t, "AllAreStoppedAndStarted", func(t *testing.T) {
		addresses := c.kubectl(t, "get", "nodes", "-o", "jsonpath={..addresses[0].address}")
		c.slipway(t, "stop", "--yes")
		c.slipway(t, "start", "--yes")
		awaitEtcd(t, c, 3)
		w.getsThrough(t)
		equal(t, "addresses", c.kubectl(t, "get", "nodes", "-o", "jsonpath={..addresses[0].address}"), addresses)
	})
	step(t, "AMemberWithoutDataStaysDown", func(t *testing.T) {
		staysDownWithoutData(t, c, "control-plane-3")
		w.getsThrough(t)
		contains(t, c.try(slipwayBin, "plan").all(), "etcd on ha-control-plane-3 is not healthy", "has lost etcd's data", "The cluster needs a look")
	})
	step(t, "ALostQuorumIsCalledByItsName", func(t *testing.T) {
		second := c.powerCut(t, "control-plane-2")
		contains(t, c.slipway(t, "status"), "etcd has lost its quorum")
		c.try(slipwayBin, "node", "replace", "control-plane-2", "--force", "--yes").fails(t, "etcd has lost its quorum", "slipway restore")
		c.powerOn(t, second)
		w.getsThrough(t)
		c.await(t, 2*time.Minute, "sh", "-c", `"$0" exec control-plane-2 -- curl -ksf https://127.0.0.1:6443/readyz`, slipwayBin)
	})
	step(t, "ThreeShrinkToOne", func(t *testing.T) {
		c.edit(t, "count: 3", "count: 1")
		c.apply(t)
		awaitEtcd(t, c, 1)
		w.getsThrough(t)
		c.planIsEmpty(t)
	})
	w.lostNothing(t)
}
