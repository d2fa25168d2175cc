//go:build e2e

package e2e

import (
	"bufio"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"slipway/internal/kube"
	"slipway/internal/node/revision"
	"slipway/test/awsbed"
)

// The CLI reaches this cluster's private nodes through the load balancer.
func TestControlPlaneLifeOnEC2(t *testing.T) {
	c := newCloudCluster(t, "aws", "life", awsbed.Options{Network: 2})
	c.edit(t, "network: {topology: isolated", "sshAccess: direct, network: {topology: nat")
	c.extend(t, `
  autoscaler: {enabled: true, registry: registry.k8s.io/}
  controlPlane: {count: 1}
  pools:
    - {name: idle, count: 0}
    # pool
`)
	hasItsData := func(t *testing.T) { c.await(t, 30*time.Second, kubectlBin, "get", "configmap", "kept") }
	step(t, "TheAutoscalerFromUpstreamComesAndGoes", func(t *testing.T) {
		c.slipway(t, "images", "mirror")
		// The bed has no route to upstream's registry, so the node is given the image.
		c.apply(t, "--skip-check", "addons")
		c.slipway(t, "images", "load", "--yes", filepath.Join(c.bundle, archiveOf("registry.k8s.io"+autoscalerImage)))
		c.kubectl(t, "create", "configmap", "kept")
		c.autoscalerComesAndGoes(t, "registry.k8s.io", "- {name: batch, max: 2}")
	})
	step(t, "TheAPILeadsToSSH", func(t *testing.T) {
		client := must(kube.New(must(clientcmd.BuildConfigFromFlags("", c.path("kubeconfig")))))
		conn, err := client.Tunnel(t.Context(), c.node("control-plane-1"), 22)
		check(t, err)
		defer conn.Close()
		check(t, conn.SetDeadline(time.Now().Add(time.Minute)))
		banner, _ := bufio.NewReader(conn).ReadString('\n')
		contains(t, banner, "SSH-2.0")
	})
	step(t, "ALoneMemberKeepsItsAddressAndVolume", func(t *testing.T) {
		old := c.bed.Instances(revision.ControlPlanePool)[0]
		c.slipway(t, "node", "replace", "control-plane-1", "--yes")
		next := c.bed.Instances(revision.ControlPlanePool)[0]
		equal(t, "is new, address, volumes", fmt.Sprint(next.ID != old.ID, next.Address, next.Volumes), fmt.Sprint(true, old.Address, old.Volumes))
		hasItsData(t)
	})
	step(t, "ItGrowsToThree", func(t *testing.T) {
		c.edit(t, "{count: 1}", "{count: 3}")
		c.apply(t)
		equal(t, "members of etcd", len(c.status(t).Etcd), 3)
		c.planIsEmpty(t)
		c.nodesWereDeniedNothing(t)
	})
	step(t, "ABackupOutlivesDelete", func(t *testing.T) {
		c.slipway(t, "backup", "--out", "last.backup")
		stopped, _ := c.stopsAndGoes(t)
		contains(t, stopped, "backed up to s3://")
		c.edit(t, "{count: 3}", "{count: 1}")
		restored := c.try(slipwayBin, "restore", "last.backup", "--yes")
		restored.ok(t)
		lacks(t, restored.stderr, "check kubelets failed")
		c.write(t, "kubeconfig", c.slipway(t, "kubeconfig"))
		hasItsData(t)
		c.awaitReady(t, 1)
		lacks(t, c.kubectl(t, "get", "nodes,pods", "-A", "-o", "wide"), c.node("control-plane-2"), c.node("control-plane-3"))
	})
}
