//go:build e2e

package e2e

import (
	"strings"
	"testing"
)

const contractSpec = `
  addons: [{name: shop, manifests: [shop.yaml]}]
  pools:
    - name: workers
      # taints
      node:
        units: [{name: monitor.service, content: "[Service]\nExecStart=/bin/sleep 6006d\n[Install]\nWantedBy=multi-user.target\n"}]
        files:
          - {path: /etc/app.conf, content: one}
          - {path: /etc/modprobe.d/app.conf, content: "# one"}
          - {path: /etc/token, from: {secretFile: token}}
`

func TestThePlanIsTheContract(t *testing.T) {
	c := newCluster(t, "contract", 32)
	c.extend(t, contractSpec)
	c.write(t, "shop.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}")
	c.write(t, "token", marker+"-one")
	c.slipway(t, "plan", "--out", "first.json")
	c.apply(t, "--plan", "first.json")

	step(t, "OnlyTheReviewedPlanIsApplied", func(t *testing.T) { reviewedPlans(t, c) })
	step(t, "LossesAreNamedAndRefused", func(t *testing.T) { namedLosses(t, c) })
	step(t, "DriftOfSlipwaysOwnIsMended", func(t *testing.T) { ownDrift(t, c) })
	step(t, "RightsInTheAPIGiveNoOrders", func(t *testing.T) { unsignedOrders(t, c) })
	step(t, "ARefusedOrderChangesNothing", func(t *testing.T) {
		const certificate = "cat /etc/kubernetes/pki/apiserver.crt"
		before := c.on(t, "control-plane-1", certificate)
		undo := c.edit(t, "  pools:", "  controlPlane: {endpoint: {extraSANs: [new.example.test]}, node: {kubelet: {maxPods: 1}}}\n  pools:")
		reverts(t, c, undo, "maxPods is 1")
		equal(t, "the API server's certificate", c.on(t, "control-plane-1", certificate), before)
	})
	step(t, "AnOldSecretGoesAfterAKill", func(t *testing.T) {
		c.write(t, "token", marker+"-three")
		kill(t, c.background(t, "checking health", "apply", "--yes"))
		contains(t, c.apply(t), "- Revision workers-", "no node changes in place")
		equal(t, "payloads", strings.Count(c.kubectl(t, "-n", "slipway-system", "get", "secrets", "-o", "name"), "workers-"), 1)
	})
	step(t, "ANodeThatWasAwayKeepsToTheLimit", func(t *testing.T) {
		c.on(t, "workers-1", "echo '# by hand' >/etc/modprobe.d/app.conf; sync")
		id := c.powerCut(t, "workers-1")
		c.edit(t, "content: two", "content: three")
		c.tryApply("--max-disruption", "reload").fails(t, "it takes the change when it returns")
		c.powerOn(t, id)
		awaitReverted(t, c, 1, "needs a reboot, which the plan did not allow")
		equal(t, "the files", c.on(t, "workers-1", "cat /etc/modprobe.d/app.conf /etc/app.conf"), "# by hand\ntwo")
	})
}

func reviewedPlans(t *testing.T, c *cluster) {
	c.edit(t, "content: one", "content: two")
	c.write(t, "token", marker+"-two")
	c.slipway(t, "plan", "--out", "plan.json")
	lacks(t, c.read("plan.json"), marker)

	c.write(t, "token", marker+"-other")
	c.tryApply("--plan", "plan.json").fails(t, "the plan no longer holds", "what pool workers gets has changed")
	c.write(t, "token", marker+"-two")
	c.on(t, "workers-1", "systemctl stop monitor")
	c.tryApply("--plan", "plan.json").fails(t, "the steps differ", "unit monitor.service")
	equal(t, "the file", c.on(t, "workers-1", "systemctl start monitor; cat /etc/app.conf"), "one")

	c.apply(t, "--plan", "plan.json", "--no-one-way", "--max-disruption", "reload")
	equal(t, "the file", c.on(t, "workers-1", "cat /etc/app.conf"), "two")
	c.tryApply("--plan", "plan.json").fails(t, "the plan no longer holds")
}

func namedLosses(t *testing.T, c *cluster) {
	c.feed(`{apiVersion: v1, kind: Pod, metadata: {name: precious}, spec: {nodeName: contract-workers-1, terminationGracePeriodSeconds: 0,
  volumes: [{name: data, hostPath: {path: /srv/precious}}],
  containers: [{name: main, image: "busybox:stable", command: [sleep, "9999"], volumeMounts: [{name: data, mountPath: /data}]}]}}`, kubectlBin, "apply", "-f", "-").ok(t)
	refused := func(undo func(), flag string, words ...string) {
		t.Helper()
		contains(t, c.tryApply(flag).fails(t, "nothing was changed"), words...)
		undo()
	}
	refused(c.edit(t, "# one", "# two"), "--no-one-way", "- pod default/precious", "has no controller")
	refused(c.edit(t, "name: workers", "name: wrokers"), "--no-one-way", "- pod default/precious", "loses its data in /srv/precious")
	refused(c.edit(t, "name: workers", "name: wrokers"), "--max-disruption=replace", "this would lose data", "give --allow-data-loss")
	refused(c.edit(t, "# taints", `taints: ["a=b:NoExecute"]`), "--max-disruption=reload", "a NoExecute taint evicts pods", "- pod default/precious")
	refused(c.edit(t, "  addons: [{name: shop, manifests: [shop.yaml]}]\n", ""), "--max-disruption=reload", "Namespace shop is deleted", "1 object will be deleted")
	c.tryApply("--state", t.TempDir()).fails(t, "a cluster called contract is on this machine", "its state is missing here")
	c.kubectl(t, "delete", "pod", "precious")
	c.planIsEmpty(t)
}

func ownDrift(t *testing.T, c *cluster) {
	system := func(args ...string) string { return c.kubectl(t, append([]string{"-n", "kube-system"}, args...)...) }
	system("scale", "deployment/coredns", "--replicas=1")
	system("annotate", "configmap/coredns", "mine=yes")
	c.on(t, "workers-1", "mkdir /etc/systemd/system/monitor.service.d; printf '[Service]\\nNice=5\\n' >/etc/systemd/system/monitor.service.d/override.conf")
	planned := c.try(slipwayBin, "plan", "--detailed-exitcode")
	planned.ok(t)
	contains(t, planned.stderr, "on contract-workers-1, /etc/systemd/system/monitor.service.d/override.conf changes a unit")
	equal(t, "warnings of drop-ins", strings.Count(planned.stderr, "changes a unit"), 1)

	system("delete", "daemonset/kube-proxy", "rolebinding/slipway:checks")
	system("set", "resources", "deployment/coredns", "--limits=memory=199Mi")
	system("rollout", "status", "deployment/coredns", "--timeout=2m")
	contains(t, c.apply(t), "+ DaemonSet kube-system/kube-proxy", "~ Deployment kube-system/coredns", "199Mi", "+ RoleBinding kube-system/slipway:checks")
	equal(t, "CoreDNS", system("get", "deployment/coredns", "-o", "jsonpath={.spec.replicas} {..limits.memory}"), "1 170Mi")
	c.planIsEmpty(t)
}

// unsignedOrders writes an order that, if obeyed, would leave the node deaf to the orders of the later steps.
func unsignedOrders(t *testing.T, c *cluster) {
	before := c.status(t).Nodes[1]
	c.kubectl(t, "annotate", "--overwrite", "node", before.Name, `slipway/order={"sequence":9223372036854775807,"revision":"`+before.Revision+`"}`)
	c.awaitOn(t, "workers-1", "journalctl -u slipway-agent | grep -q 'ignoring the order on the Node: it is not signed'")
	equal(t, "the node", c.status(t).Nodes[1], before)
}
