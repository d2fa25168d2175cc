//go:build e2e

package e2e

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"slipway/internal/node/paths"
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

func TestReleasedClusterIsTakenOver(t *testing.T) { fromEachRelease(t, takeOver) }

func takeOver(t *testing.T, old release) {
	c := newCluster(t, "heir", 31)
	c.env = append(c.env, "SLIPWAY_BUNDLE="+old.bundle, "SLIPWAY_USER=tester")
	c.extend(t, takeoverSpec)
	c.write(t, "audit.yaml", auditPolicy)
	c.write(t, "token", "not-a-secret")
	c.writeWebServer(t, 1)

	step(t, "TheReleaseMakesIt", func(t *testing.T) { madeByRelease(t, old, c) })
	if old.version != "0.1" {
		step(t, "TheReleaseStoresItsLaterFormats", func(t *testing.T) { storeLaterFormats(t, old, c) })
	}
	step(t, "CommandsThatOnlyReadWorkBeforeTheTakeover", func(t *testing.T) {
		const service = "systemctl show --value --property=MainPID slipway-agent; readlink /usr/local/bin/slipway"
		c.awaitReady(t, 3)
		before := c.on(t, "workers-1", service)
		lacks(t, c.slipway(t, "status"), "unreachable")
		contains(t, c.slipway(t, "plan"), "~ agent", "restart etcd")
		c.slipway(t, "backup", "--out", "before.backup")
		equal(t, "the node's service", c.on(t, "workers-1", service), before)
		contains(t, old.run(t, c, "plan"), "No changes")
	})
	step(t, "NothingRebootsOrRunsAgain", func(t *testing.T) {
		undisturbed := func() string {
			return c.on(t, "control-plane-1", bootedAt) +
				c.on(t, "workers-1", bootedAt+"; cat /var/hooks") + c.pids(t, "workers-1", "sleep 5006d") + c.on(t, "workers-2", bootedAt) +
				c.kubectl(t, "get", "pods", "-l", "app=web", "-o", "jsonpath={.items[*].metadata.uid} {.items[*].metadata.ownerReferences[*].uid}") + workloads(t, c)
		}
		before := undisturbed()
		c.awaitReady(t, 3)
		t.Log(c.apply(t, "--max-disruption=restart"))
		equal(t, "boots, processes, hooks and pods", undisturbed(), before)
		equal(t, "the old link", c.on(t, "workers-1", "readlink /usr/local/bin/slipway"), paths.AgentPath)
		contains(t, c.on(t, "control-plane-1", "pgrep -af '^etcd '"), "--initial-cluster-state=existing")
		c.planIsEmpty(t)
		c.slipway(t, "check")
		c.reachesServiceAcrossNodes(t, "busybox:stable")
	})
	if old.version != "0.1" {
		step(t, "TheReleasesCommandIsFinished", func(t *testing.T) {
			done := c.on(t, "workers-1", bootedAt)
			contains(t, c.slipway(t, "node", "reboot", "--pool", "workers", "--yes"), "workers (1 node)")
			equal(t, "the boot of the node that was done", c.on(t, "workers-1", bootedAt), done)
		})
	}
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

// storeLaterFormats has the release store what 0.1 did not: a chart's record, a reviewed plan, the history with
// a recording, encrypted keys, and the state of a command that was interrupted.
func storeLaterFormats(t *testing.T, old release, c *cluster) {
	stored := func(name string) string { return c.read(filepath.Join("state", c.name, name)) }
	c.write(t, "notes/Chart.yaml", "{apiVersion: v2, name: notes, version: 1.0.0}")
	c.write(t, "notes/templates/all.yaml", `{apiVersion: v1, kind: Secret, metadata: {name: notes}, stringData: {key: "{{ randAlpha 12 }}"}}`)
	c.edit(t, "manifests: [web.yaml]}", "manifests: [web.yaml]}, {name: notes, helm: {chart: ./notes, namespace: default}}")
	old.run(t, c, "plan", "--out", "reviewed.json")
	old.run(t, c, "apply", "--plan", "reviewed.json", "--yes")
	old.record(t, "reviewed.json", c.read("reviewed.json"))
	record := c.kubectl(t, "-n", "kube-system", "get", "secret", "slipway-chart-notes", "-o", "jsonpath={.data.record}")
	old.record(t, "chart-record.gz", string(must(base64.StdEncoding.DecodeString(record))))
	old.record(t, "state/local/history.json", stored("history.json"))
	old.recordOutput(t, c, "output/history.json", "history", "-o", "json")
	for _, input := range must(os.ReadDir(c.path("state", c.name, "inputs"))) {
		old.record(t, "state/local/inputs/"+input.Name(), stored("inputs/"+input.Name()))
	}

	plain := c.read("slipway.yaml")
	c.extend(t, "  security: {encryptSecrets: true}\n")
	env := c.sealKeys(t, "encryptSecrets:").env
	old.run(t, c, "apply", "--yes")
	old.record(t, "state/sealed/keys.json", stored("keys.json"))
	old.record(t, "state/sealed/age.txt", c.read("age.txt"))
	c.write(t, "slipway.yaml", plain)
	old.run(t, c, "apply", "--yes")
	c.env = env
	old.run(t, c, "backup", "--out", "released.backup") // It has the chart now.

	// This Slipway finishes the command, once it has taken the cluster over.
	roll := c.command(old.program, "node", "reboot", "--pool", "workers", "--yes")
	check(t, roll.Start())
	t.Cleanup(func() { _ = roll.Process.Kill() })
	c.await(t, 3*time.Minute, "grep", "-q", `"begun"`, c.path("state", c.name, "state.json"))
	c.await(t, 3*time.Minute, "sh", "-c", `! grep -q '"begun"' "$0"`, c.path("state", c.name, "state.json"))
	check(t, roll.Process.Kill())
	_ = roll.Wait()
	old.record(t, "state/interrupted/state.json", stored("state.json"))
	c.kubectl(t, "uncordon", "--selector=tier=web")
	c.kubectl(t, "rollout", "status", "deployment/web", "--timeout=2m")
}

func TestReleasedClusterOnEC2IsTakenOver(t *testing.T) { fromEachRelease(t, takeOverOnEC2) }

func takeOverOnEC2(t *testing.T, old release) {
	c := newCloudCluster(t, "aws", "heir", awsbed.Options{Network: 2})
	c.extend(t, "  pools: [{name: workers, count: 1, node: {snippets: [monitoring]}}]\n")
	c.writeMonitoring(t)
	addEtcdOf(t, old, c.bundle)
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
