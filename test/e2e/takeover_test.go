//go:build e2e

package e2e

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/test/awsbed"
)

const takeoverSpec = `
  addons: [{name: web, manifests: [web.yaml]}]
  controlPlane:
    apiServer:
      args: {audit-log-path: /var/log/kubernetes/audit.log}
      files: [{name: audit.yaml, flag: audit-policy-file, from: {file: audit.yaml}}]
  pools:
    - name: workers
      count: 2
      labels: {tier: web}
      taints: ["spare=true:PreferNoSchedule"]
      node:
        units: [{name: monitor.service, content: "[Service]\nExecStart=/bin/sleep 5005d\n[Install]\nWantedBy=multi-user.target\n"}]
        files: [{path: /etc/monitor/token, from: {secretFile: token}, restart: [monitor.service]}]
        mounts: [{path: /mnt/scratch, what: tmpfs, type: tmpfs, options: size=1m}]
        sysctls: {net.core.somaxconn: 2345}
        hosts: [{ip: 10.9.8.7, hostnames: [db.example.test]}]
        healthChecks: [{name: token, script: test -s /etc/monitor/token}]
        kubelet: {maxPods: 60}
        hooks:
          - {name: count, script: echo ran >>/var/hooks}
          # hook
`

// bootedAt changes with a reboot and with a replacement. A container shares its host's boot id.
const bootedAt = "cat /etc/machine-id; cut -d' ' -f22 /proc/1/stat"

func TestReleasedClusterIsTakenOver(t *testing.T) {
	old, c := buildRelease(t), newCluster(t, "heir", 31)
	c.env = append(c.env, "SLIPWAY_BUNDLE="+old.bundle)
	c.extend(t, takeoverSpec)
	c.write(t, "audit.yaml", auditPolicy)
	c.write(t, "token", "not-a-secret")
	c.writeWebServer(t, 1)

	step(t, "TheReleaseMakesIt", func(t *testing.T) { madeByRelease(t, old, c) })
	step(t, "NothingRebootsOrRunsAgain", func(t *testing.T) {
		undisturbed := func() string {
			return c.on(t, "control-plane-1", bootedAt) + c.pids(t, "control-plane-1", "etcd") +
				c.on(t, "workers-1", bootedAt+"; cat /var/hooks") + c.pids(t, "workers-1", "sleep 5006d") + c.on(t, "workers-2", bootedAt) +
				c.kubectl(t, "get", "pods", "-l", "app=web", "-o", "jsonpath={.items[*].metadata.uid} {.items[*].metadata.ownerReferences[*].uid}") + workloads(t, c)
		}
		before := undisturbed()
		c.awaitReady(t, 3)
		t.Log(c.apply(t, "--max-disruption=restart"))
		equal(t, "boots, processes, hooks and pods", undisturbed(), before)
		c.planIsEmpty(t)
		c.slipway(t, "check")
		c.reachesServiceAcrossNodes(t, "busybox:stable")
	})
	step(t, "ABadChangeUndoesItself", func(t *testing.T) {
		reverts(t, c, c.edit(t, "maxPods: 60", "maxPods: 60, clusterDNS: [10.96.0.53]"), "reverted after", "check dns failed")
	})
	isHardenedAndRotated(t, c)
	step(t, "TheReleasesBackupRestores", func(t *testing.T) {
		c.kubectl(t, "create", "configmap", "too-late")
		c.slipway(t, "delete", "--yes")
		c.slipway(t, "restore", "released.backup", "--yes")
		c.write(t, "kubeconfig", c.slipway(t, "kubeconfig"))
		c.kubectl(t, "get", "configmap", "kept")
		c.try(kubectlBin, "get", "configmap", "too-late").fails(t, "NotFound")
		c.planIsEmpty(t)
		c.slipway(t, "check")
	})
}

// madeByRelease has the release create the cluster, change it and back it up.
func madeByRelease(t *testing.T, old release, c *cluster) {
	onWorker := func(script string) []string { return []string{"exec", "workers-1", "--", "sh", "-ec", script} }
	old.run(t, c, "apply", "--yes")
	c.write(t, "kubeconfig", old.run(t, c, "kubeconfig"))
	c.kubectl(t, "create", "configmap", "kept")

	// The hook holds the change open, so that there is a journal.
	c.edit(t, "5005d", "5006d")
	c.edit(t, "# hook", "- {name: hold, script: 'touch /run/held; while test -e /var/hold; do sleep 0.2; done'}")
	old.recordOutput(t, c, "output/plan.json", "plan", "-o", "json")
	old.run(t, c, onWorker("touch /var/hold")...)
	change := c.command(old.program, "apply", "--yes")
	check(t, change.Start())
	t.Cleanup(func() { _ = change.Process.Kill() })
	old.recordOutput(t, c, "node/journal.json", onWorker(`timeout 120 sh -c 'until test -e /run/held; do sleep 0.2; done'
		cat /var/lib/slipway/journal.json; rm /var/hold`)...)
	check(t, change.Wait())
	c.kubectl(t, "rollout", "status", "deployment/web", "--timeout=2m")
	old.run(t, c, "backup", "--out", "released.backup")

	for _, name := range []string{"identity.json", "ledger.json", "hooks.json"} {
		old.recordOutput(t, c, "node/"+name, onWorker("cat /var/lib/slipway/"+name)...)
	}
	for _, command := range []string{"status", "list", "addons"} {
		old.recordOutput(t, c, "output/"+command+".json", command, "-o", "json")
	}
	for _, name := range []string{"state.json", "keys.json"} {
		old.record(t, "state/local/"+name, c.read(filepath.Join("state", c.name, name)))
	}
	for _, node := range c.status(t).Nodes {
		payload := c.kubectl(t, "-n", protocol.Namespace, "get", "secret", protocol.PayloadName(node.Pool, node.Revision), "-o", "jsonpath={.data.revision}")
		old.record(t, "revisions/"+node.Pool+".gz", string(must(base64.StdEncoding.DecodeString(payload))))
	}
	old.record(t, "cluster.slipway-backup", c.read("released.backup"))
	old.record(t, "bundle/bundle.json", string(must(os.ReadFile(filepath.Join(old.bundle, "bundle.json")))))
	old.recordInterface(t, c)
}

func TestReleasedClusterOnEC2IsTakenOver(t *testing.T) {
	old, c := buildRelease(t), newCloudCluster(t, "aws", "heir", awsbed.Options{Network: 2})
	c.extend(t, "  pools: [{name: workers, count: 1, node: {snippets: [monitoring]}}]\n")
	c.writeMonitoring(t)
	boots := func(t *testing.T) string {
		var all strings.Builder
		for _, instance := range append(c.bed.Instances(revision.ControlPlanePool), c.bed.Instances("workers")...) {
			fmt.Fprintln(&all, instance.ID, c.inside(t, instance, bootedAt))
		}
		return all.String()
	}

	step(t, "TheReleaseMakesIt", func(t *testing.T) {
		old.run(t, c.cluster, "images", "mirror")
		old.run(t, c.cluster, "apply", "--yes")
		worker := c.bed.Instances("workers")[0]
		old.record(t, "node/home.json", c.inside(t, worker, "cat /var/lib/slipway/home.json")+"\n")
		old.record(t, "node/identity-ec2.json", c.inside(t, worker, "cat /var/lib/slipway/identity.json")+"\n")
		for fixture, object := range map[string]string{"boot/workers.json": "boot/workers.json", "state/aws/state.json": "state.json"} {
			content, _, err := c.bootStoreAs(must(c.bed.RootConfig().Credentials.Retrieve(t.Context()))).Read(t.Context(), object)
			check(t, err)
			old.record(t, fixture, string(content))
		}
	})
	step(t, "NothingRebootsOrIsReplaced", func(t *testing.T) {
		before := boots(t)
		t.Log(c.apply(t, "--max-disruption=restart"))
		equal(t, "instances and their boots", boots(t), before)
		c.planIsEmpty(t)
		c.slipway(t, "check")
	})
	step(t, "ANewInstanceJoins", func(t *testing.T) {
		c.edit(t, "count: 1", "count: 2")
		c.apply(t)
		c.awaitReady(t, 3)
		c.nodesWereDeniedNothing(t)
	})
}
