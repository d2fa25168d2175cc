//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"slipway/internal/node/paths"
)

const changeSpec = `
  addons:
    - {name: web, manifests: [web.yaml]}
    - {name: extra, manifests: [extra.yaml]}
  controlPlane:
    apiServer:
      args:
        audit-log-path: /var/log/kubernetes/audit.log
        audit-log-maxage: 7
      files:
        - {name: audit.yaml, flag: audit-policy-file, from: {file: audit.yaml}}
        - {name: authz.yaml, flag: authorization-config, from: {file: authz.yaml}}
  pools:
    - name: workers
      count: 3
      labels: {tier: web}
      rollout: {maxUnavailable: 2, drainTimeout: 1m}
      node:
        files:
          - {path: /etc/app.conf, content: one}
          - {path: /etc/debian_version, content: ours}
        mounts: [{path: /mnt/scratch-space, what: tmpfs, type: tmpfs}]
        healthChecks: [{name: app, script: "! grep -e bad -e $(hostname) /etc/app.conf", timeout: 3s}]
        units:
          - {name: monitor.service, content: "[Service]\nExecStart=/bin/sleep 1001d\n[Install]\nWantedBy=multi-user.target\n"}
          - name: other.service
            content: "[Service]\nExecStart=/bin/sleep 2002d\n[Install]\nWantedBy=multi-user.target\n"
            dropIns: [{name: 10-env.conf, content: "[Service]\nEnvironment=A=b\n"}]
`

const (
	moreFiles = "        files:\n          - {path: /etc/app.conf"
	moreUnits = "        units:\n"
)

func withFile(entry string) string {
	return strings.Replace(moreFiles, "files:\n", "files:\n          - "+entry+"\n", 1)
}

// processes sums up all that a change might restart on a node.
func processes(t *testing.T, c *cluster, node string, more ...string) string {
	t.Helper()
	return c.pids(t, node, append([]string{"kubelet", "containerd"}, more...)...)
}

func workloads(t *testing.T, c *cluster) string {
	t.Helper()
	return c.kubectl(t, "get", "pods", "-l", "app=web", "-o", "jsonpath={.items[*].status.containerStatuses[*].containerID}")
}

func TestChangesInPlace(t *testing.T) {
	c := newCluster(t, "change", 2)
	c.extend(t, changeSpec)
	c.writeWebServer(t, 3)
	c.write(t, "extra.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: extra}, data: {a: b}}")
	c.write(t, "audit.yaml", auditPolicy)
	c.write(t, "authz.yaml", "apiVersion: apiserver.config.k8s.io/v1\nkind: AuthorizationConfiguration\nauthorizers:\n- {type: Node, name: node}\n- {type: RBAC, name: rbac}\n")
	c.apply(t)
	c.kubectl(t, "rollout", "status", "deployment/web", "--timeout=2m")
	pods := workloads(t, c)
	equal(t, "workload containers", len(strings.Fields(pods)), 3)

	step(t, "OnlyWhatChangedRestarts", func(t *testing.T) { smallestDisruption(t, c) })
	step(t, "BadControlPlaneChangesRevert", func(t *testing.T) { badControlPlaneChanges(t, c) })
	step(t, "BadWorkerChangesRevertOnTheCanary", func(t *testing.T) { badWorkerChanges(t, c) })
	step(t, "WorkloadsKeptTheirContainers", func(t *testing.T) { equal(t, "containers", workloads(t, c), pods) })
	step(t, "TheControllersNeverLostSightOfANode", func(t *testing.T) {
		contains(t, c.kubectl(t, "get", "events", "--field-selector=source=node-controller,involvedObject.name=change-workers-2"), "RegisteredNode")
		equal(t, "events", c.kubectl(t, "get", "events", "-o", "name", "--field-selector=source=node-controller,involvedObject.name=change-workers-2,reason=NodeNotReady"), "")
	})
	step(t, "RevertNeedsNoCLI", func(t *testing.T) { revertsAlone(t, c) })
	step(t, "HandEditsAreShownAndUndone", func(t *testing.T) { handEdits(t, c) })
	step(t, "WhatLeavesTheSpecLeavesTheNodes", func(t *testing.T) { removals(t, c) })
	step(t, "ANodeThatWasAwayCatchesUp", func(t *testing.T) { catchingUp(t, c) })
	step(t, "PoolsChangeShape", func(t *testing.T) { poolChanges(t, c) })
	step(t, "ABootOnlyFileRebootsTheNode", func(t *testing.T) { rebootingChange(t, c) })
	step(t, "AgentsUpgradeInPlace", func(t *testing.T) { agentUpgrade(t, c) })
}

func smallestDisruption(t *testing.T, c *cluster) {
	before := processes(t, c, "workers-3", "sleep 1001d", "sleep 2002d")
	c.edit(t, "content: one", "content: two")
	equal(t, "plan's status", c.try(slipwayBin, "plan", "--detailed-exitcode").status, 2)
	contains(t, c.apply(t, "--max-disruption", "reload"), "workers (3 nodes, 1 and then 2 at a time)", "- one", "+ two", "3 nodes change in place")
	equal(t, "the file", c.on(t, "workers-3", "cat /etc/app.conf"), "two")
	equal(t, "processes", processes(t, c, "workers-3", "sleep 1001d", "sleep 2002d"), before)

	before = processes(t, c, "workers-3", "sleep 2002d")
	c.edit(t, "1001d", "1002d")
	c.tryApply("--max-disruption", "reload").fails(t, "needs a restart", "nothing was changed")
	contains(t, c.apply(t), "restart monitor.service")
	c.pids(t, "workers-3", "sleep 1002d")
	equal(t, "processes", processes(t, c, "workers-3", "sleep 2002d"), before)

	others := []string{"etcd", "kube-scheduler", "kube-controller-manager"}
	before, apiServer := processes(t, c, "control-plane-1", others...), c.pids(t, "control-plane-1", "kube-apiserver")
	c.editFile(t, "audit.yaml", "level: Metadata", "level: Request")
	contains(t, c.apply(t), "restart kube-apiserver")
	equal(t, "the API server is the same", c.pids(t, "control-plane-1", "kube-apiserver") == apiServer, false)
	equal(t, "processes", processes(t, c, "control-plane-1", others...), before)

	kubelet := c.pids(t, "workers-3", "kubelet")
	c.edit(t, moreFiles, withFile(`{path: /etc/containerd/conf.d/debug.toml, content: "version = 3\n[debug]\nlevel = 'warn'\n"}`))
	contains(t, c.apply(t), "restart containerd.service")
	equal(t, "kubelet", c.pids(t, "workers-3", "kubelet"), kubelet)

	undo := c.edit(t, "  addons:", "  kubernetes: {serviceCIDR: 10.100.0.0/16}\n  addons:")
	c.try(slipwayBin, "plan").fails(t, "serviceCIDR: cannot change")
	undo()
}

// reverts applies a spec that has been broken, mends it, and expects the cluster as it was.
func reverts(t *testing.T, c *cluster, undo func(), words ...string) string {
	t.Helper()
	output := c.tryApply().fails(t, append(words, "The cluster is healthy.")...)
	_, outcome, _ := strings.Cut(output, "\nx ")
	t.Log(outcome)
	undo()
	c.planIsEmpty(t)
	c.awaitReady(t, len(c.status(t).Nodes))
	return output
}

func badControlPlaneChanges(t *testing.T, c *cluster) {
	const reverted = "x change-control-plane-1 reverted after"
	reverts(t, c, c.edit(t, "audit-log-maxage", "audit-log-maxgae"), reverted, "unknown flag: --audit-log-maxgae")
	reverts(t, c, c.editFile(t, "audit.yaml", "level: Request", "level: Loud"), reverted, "Loud")
	reverts(t, c, c.editFile(t, "authz.yaml", "name: rbac}", "name: rbac}\n- {type: Webhook, name: half}"), reverted, "webhook")
}

func badWorkerChanges(t *testing.T, c *cluster) {
	const untouched = "stat -c %y /var/lib/slipway/ledger.json"
	before := c.on(t, "workers-2", untouched) + c.on(t, "workers-3", untouched)
	onCanary := func(undo func(), words ...string) {
		t.Helper()
		reverts(t, c, undo, append(words, "x change-workers-1 reverted after", "The other 2 nodes were not touched.")...)
	}
	onCanary(c.edit(t, moreUnits, moreUnits+`          - {name: kubelet.service, dropIns: [{name: bad.conf, content: "[Service]\nEnvironment=KUBELET_EXTRA_ARGS=--no-such-flag\n"}]}`+"\n"), "no-such-flag")
	onCanary(c.edit(t, "level = 'warn'", "level = 'loud'"), "containerd")
	// containerd itself starts with this one; only a new pod would show the fault.
	onCanary(c.edit(t, "[debug]", `[plugins.'io.containerd.cri.v1.runtime'.containerd.runtimes.runc.options]\nBinaryName = '/no/such/runc'\n[debug]`), "cannot start a pod")
	onCanary(c.edit(t, "content: two", "content: bad"), "health check app failed")
	onCanary(c.edit(t, moreUnits, "        hooks: [{name: removed, script: 'echo the disk is on fire; exit 3'}]\n"+moreUnits), "hook removed failed", "the disk is on fire")
	equal(t, "the other nodes' ledgers", c.on(t, "workers-2", untouched)+c.on(t, "workers-3", untouched), before)

	reverts(t, c, c.edit(t, "content: two", "content: change-workers-3"), "x change-workers-3 reverted", "2 nodes that had the change went back")
	equal(t, "the canary's file", c.on(t, "workers-1", "cat /etc/app.conf"), "two")
}

func awaitReverted(t *testing.T, c *cluster, node int, cause string) {
	t.Helper()
	eventually(t, 3*time.Minute, func() error {
		if n := c.status(t).Nodes[node]; n.LastChange != "reverted" || !strings.Contains(n.Message, cause) || !n.Ready {
			return fmt.Errorf("not reverted: %+v", n)
		}
		return nil
	})
}

func revertsAlone(t *testing.T, c *cluster) {
	undo := c.edit(t, "audit-log-maxage", "no-cli-for-this")
	cli := c.background(t, "starting kube-apiserver", "apply", "--yes")
	c.tryApply().fails(t, "is locked by", fmt.Sprint("process ", cli.Pid))
	kill(t, cli)
	awaitReverted(t, c, 0, "no-cli-for-this")
	undo()

	undo = c.edit(t, moreUnits, "        hooks: [{name: slow, script: sleep 600}]\n"+moreUnits)
	c.edit(t, "1002d", "1003d")
	cli = c.background(t, "running hook slow", "apply", "--yes")
	c.pids(t, "workers-1", "sleep 1003d")
	id := c.powerCut(t, "workers-1")
	kill(t, cli)
	c.powerOn(t, id)
	awaitReverted(t, c, 1, "interrupted")
	c.pids(t, "workers-1", "sleep 1002d")
	undo()
	c.planIsEmpty(t)
}

func handEdits(t *testing.T, c *cluster) {
	c.on(t, "workers-2", "echo meddled >/etc/app.conf; systemctl stop monitor")
	c.on(t, "control-plane-1", "sed -i 's/- --leader-elect=false/&\\n    - --v=1/' /etc/kubernetes/manifests/kube-scheduler.yaml")
	contains(t, c.apply(t), "kube-scheduler.yaml", "edited by hand", "-     - --v=1", "- meddled", "unit monitor.service", "workers (1 node)")
	lacks(t, c.on(t, "control-plane-1", "pgrep -af '^kube-scheduler'"), "--v=1")
	c.pids(t, "workers-2", "sleep 1002d")
	c.planIsEmpty(t)
}

func removals(t *testing.T, c *cluster) {
	const inventory = "find /etc /mnt -xdev | sort; findmnt -rn -o TARGET | grep ^/mnt || true"
	c.kubectl(t, "create", "configmap", "theirs")
	c.on(t, "workers-2", "touch /etc/systemd/system/other.service.d/theirs.txt")
	before := strings.Split(c.on(t, "workers-2", inventory), "\n")
	for _, gone := range []string{
		"    - {name: extra, manifests: [extra.yaml]}\n",
		"        audit-log-maxage: 7\n",
		"          - {path: /etc/debian_version, content: ours}\n",
		"        mounts: [{path: /mnt/scratch-space, what: tmpfs, type: tmpfs}]\n",
		`          - {name: monitor.service, content: "[Service]\nExecStart=/bin/sleep 1002d\n[Install]\nWantedBy=multi-user.target\n"}` + "\n",
		`            dropIns: [{name: 10-env.conf, content: "[Service]\nEnvironment=A=b\n"}]` + "\n",
	} {
		c.edit(t, gone, "")
	}
	c.apply(t)
	after := "\n" + c.on(t, "workers-2", inventory) + "\n"
	var missing []string
	for _, path := range before {
		if !strings.Contains(after, "\n"+path+"\n") {
			missing = append(missing, strings.TrimPrefix(path, "/etc/systemd/system/"))
		}
	}
	equal(t, "what went", strings.Join(missing, " "), `mnt-scratch\x2dspace.mount monitor.service multi-user.target.wants/mnt-scratch\x2dspace.mount `+
		"multi-user.target.wants/monitor.service other.service.d/10-env.conf")
	equal(t, "what is left", c.on(t, "workers-2", "mountpoint -q /mnt/scratch-space || echo unmounted; pgrep -fc '^/bin/sleep 100' || true; systemctl show -P Environment other; cut -c1-2 /etc/debian_version"), "unmounted\n0\n\n13")
	flags := c.on(t, "control-plane-1", "pgrep -af '^kube-apiserver'")
	lacks(t, flags, "audit-log-maxage")
	contains(t, flags, "audit-log-path")
	equal(t, "ConfigMaps", c.kubectl(t, "get", "configmaps", "-o", "jsonpath={.items[*].metadata.name}"), "kube-root-ca.crt theirs")
	c.planIsEmpty(t)
}

func catchingUp(t *testing.T, c *cluster) {
	id := c.powerCut(t, "workers-2")
	c.edit(t, "content: two", "content: three")
	c.tryApply().fails(t, "change-workers-2 is unreachable", "it takes the change when it returns")
	equal(t, "another node's file", c.on(t, "workers-3", "cat /etc/app.conf"), "three")
	c.powerOn(t, id)
	c.awaitOn(t, "workers-2", "grep -q three /etc/app.conf")
	c.awaitReady(t, 4)
	c.planIsEmpty(t)
}

func poolChanges(t *testing.T, c *cluster) {
	c.kubectl(t, "label", "node", "change-workers-1", "theirs=yes")
	c.edit(t, "labels: {tier: web}", `labels: {zone: a}`+"\n      taints: [\"soft=yes:PreferNoSchedule\"]")
	c.apply(t, "--max-disruption", "reload")
	equal(t, "marks", c.kubectl(t, "get", "node", "change-workers-1", "-o", "jsonpath={.metadata.labels.theirs},{.metadata.labels.tier},{.metadata.labels.zone},{.spec.taints[*].key}"), "yes,,a,soft")

	c.feed(`{apiVersion: v1, kind: Pod, metadata: {name: precious, labels: {app: precious}},
  spec: {nodeName: change-workers-3, terminationGracePeriodSeconds: 0, containers: [{name: main, image: "busybox:stable", command: [sleep, "9999"]}]}}`, kubectlBin, "apply", "-f", "-").ok(t)
	c.kubectl(t, "wait", "pod/precious", "--for=condition=Ready", "--timeout=2m")
	c.kubectl(t, "create", "poddisruptionbudget", "precious", "--selector=app=precious", "--min-available=1")
	c.edit(t, "count: 3", "count: 2")
	undo := c.edit(t, "drainTimeout: 1m", "drainTimeout: 3s")
	c.tryApply().fails(t, "did not end within 3s", "pod default/precious is held by a PodDisruptionBudget")
	undo()
	c.edit(t, "count: 2", "count: 1")
	c.extend(t, "    - {name: spare, count: 1}\n")
	waiting := c.background(t, "held by a PodDisruptionBudget", "apply", "--yes")
	c.kubectl(t, "get", "pod", "precious")
	c.kubectl(t, "delete", "poddisruptionbudget", "precious")
	if err := waiting.Wait(); err != nil {
		t.Fatalf("%v:\n%s", err, c.read("background.log"))
	}
	equal(t, "nodes", c.kubectl(t, "get", "nodes", "-o", "jsonpath={.items[*].metadata.name}"), "change-control-plane-1 change-spare-1 change-workers-1")

	old := c.containerID(t, "workers-1")
	c.slipway(t, "node", "replace", "--name", "change", "change-workers-1", "--yes")
	equal(t, "the machine is the same", c.containerID(t, "workers-1") == old, false)
	equal(t, "the new node's file", c.on(t, "workers-1", "cat /etc/app.conf"), "three")
	c.edit(t, "    - {name: spare, count: 1}\n", "")
	c.apply(t)
	lacks(t, c.kubectl(t, "get", "nodes,secrets,roles", "-n", "slipway-system", "-o", "name"), "spare")
	c.planIsEmpty(t)
}

func rebootingChange(t *testing.T, c *cluster) {
	const boot = "cat /proc/sys/kernel/random/boot_id"
	before := c.on(t, "workers-1", boot)
	c.edit(t, "          - {path: /etc/app.conf", `          - {path: /etc/systemd/system.conf.d/ours.conf, content: "[Manager]\nDefaultEnvironment=OURS=1\n"}`+"\n          - {path: /etc/app.conf")
	c.tryApply("--max-disruption", "restart").fails(t, "needs a reboot")
	contains(t, c.apply(t), "drain, reboot")
	equal(t, "the boot is the same", c.on(t, "workers-1", boot) == before, false)
	c.planIsEmpty(t)
}

func agentUpgrade(t *testing.T, c *cluster) {
	const links = "readlink " + paths.AgentPath
	old, kubelet := c.on(t, "workers-1", links), c.pids(t, "workers-1", "kubelet")
	c.try("sh", "-c", `cp "$0" newer && echo >>newer`, agentBin).ok(t)
	c.env = append(c.env, "SLIPWAY_AGENT="+c.path("newer"))
	undo := c.edit(t, "content: three", "content: bad")
	c.tryApply().fails(t, "change-workers-1 reverted")
	equal(t, "the agent after a revert", c.on(t, "workers-1", links), old)
	undo()
	contains(t, c.apply(t), "~ agent")
	equal(t, "the agent is the same", c.on(t, "workers-1", links) == old, false)
	equal(t, "the agent to revert with", c.on(t, "workers-1", "readlink "+paths.RescuePath), c.on(t, "workers-1", links))
	equal(t, "kubelet", c.pids(t, "workers-1", "kubelet"), kubelet)
	c.planIsEmpty(t)
}
