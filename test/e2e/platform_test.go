//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const wholePlatform = "  platform: {storage: true, metrics: true, networkPolicy: true, loadBalancer: true}\n"

const onlyFromFriends = `{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: friends},
  spec: {podSelector: {matchLabels: {app: web}}, ingress: [{from: [{podSelector: {matchLabels: {friend: "yes"}}}]}]}}`

const noWayOut = `{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: no-way-out},
  spec: {podSelector: {matchLabels: {run: shut-in}}, policyTypes: [Egress]}}`

func (c *cluster) copyTestdata(t *testing.T) {
	t.Helper()
	check(t, os.CopyFS(c.dir, os.DirFS(filepath.Join(root, "test/e2e/testdata"))))
}

// answers asks a LoadBalancer Service from this machine, which is no node.
func (c *cluster) answers(t *testing.T, service, want string) {
	t.Helper()
	address := c.kubectl(t, "get", "service", service, "-o", "jsonpath={.status.loadBalancer.ingress[0].ip}")
	client := &http.Client{Timeout: 2 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	eventually(t, 2*time.Minute, func() error {
		response, err := client.Get("http://" + address) //nolint:noctx // It has a timeout.
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if body, _ := io.ReadAll(response.Body); !strings.Contains(string(body), want) {
			return fmt.Errorf("%s answers %q", address, body)
		}
		return nil
	})
}

func TestReadyForWorkloads(t *testing.T) {
	c := newCluster(t, "ready", 30)
	c.copyTestdata(t)
	c.writeWebServer(t, 1)
	c.write(t, "policy.yaml", onlyFromFriends)
	const noPlatform = "  platform: {networkPolicy: false}\n"
	c.extend(t, "  pools: [{name: workers}]\n"+noPlatform+"  addons:\n    - {name: web, manifests: [web.yaml, policy.yaml]}\n")
	const unenforced, visit = "NetworkPolicy default/friends is not enforced; turn on platform.networkPolicy", "timeout 2 wget -qO- http://web"
	const hasPolicyRules = "nft list ruleset | grep KUBE-ROUTER"
	awaitVisit := func(t *testing.T, script string) {
		t.Helper()
		c.await(t, time.Minute, kubectlBin, "exec", "visitor", "--", "sh", "-c", script)
	}
	step(t, "APolicyThatIsNotEnforcedIsNamed", func(t *testing.T) {
		contains(t, c.try(slipwayBin, "plan").all(), unenforced)
		c.apply(t)
		contains(t, strings.Join(c.status(t).Warnings, "\n"), unenforced)
		c.kubectl(t, "run", "visitor", "--image=busybox:stable", "--overrides", `{"spec":{"nodeName":"ready-control-plane-1"}}`, "--", "sleep", "99999")
		awaitVisit(t, visit)
	})
	step(t, "ThePlatformComesToARunningCluster", func(t *testing.T) {
		c.edit(t, noPlatform+"  addons:\n", wholePlatform+"  addons:\n    - {name: workloads, manifests: [workloads.yaml]}\n")
		c.apply(t, "--max-disruption", "reload")
		c.planIsEmpty(t)
		equal(t, "warnings", strings.Join(c.status(t).Warnings, "\n"), "")
		c.kubectl(t, "exec", "deployment/busy", "--", "touch", "/tmp/load")
	})
	step(t, "PoliciesAreEnforced", func(t *testing.T) {
		awaitVisit(t, "! "+visit)
		c.on(t, "workers-1", hasPolicyRules)
		c.kubectl(t, "label", "pod", "visitor", "friend=yes")
		awaitVisit(t, visit)
		c.kubectl(t, "label", "pod", "visitor", "friend-")
		awaitVisit(t, "! "+visit)
	})
	step(t, "ALoadBalancerAnswersFromOutside", func(t *testing.T) {
		c.kubectl(t, "exec", "db-0", "--", "sh", "-c", "echo precious >/data/index.html")
		c.answers(t, "db", "precious")
	})
	step(t, "ChartsAndKustomizations", func(t *testing.T) { chartsAndKustomizations(t, c) })
	step(t, "MetricsScaleADeployment", func(t *testing.T) {
		contains(t, c.kubectl(t, "top", "nodes"), "ready-workers-1")
		c.await(t, time.Minute, kubectlBin, "top", "pod", "db-0")
		c.kubectl(t, "wait", "deployment/busy", "--for=jsonpath={.spec.replicas}=2", "--timeout=2m")
		reverts(t, c, c.edit(t, "metrics: true", "metrics: {args: {no-such-flag: 1}}"), "x add-on slipway/metrics reverted", "unknown flag: --no-such-flag")
	})
	step(t, "DataOutlivesARebootAndAChange", func(t *testing.T) {
		undo := c.edit(t, "{name: workers}", "{name: workers, node: {mounts: [{path: /var/lib/slipway-volumes, what: tmpfs, type: tmpfs}]}}")
		c.tryApply().fails(t, "the data of claim default/data-db-0", "is hidden, as the mount", "--allow-data-loss")
		undo()
		c.powerOn(t, c.powerCut(t, "workers-1"))
		c.awaitReady(t, 2)
		contains(t, c.on(t, "workers-1", "journalctl --boot --unit slipway-agent"), "no pod starts until")
		c.answers(t, "db", "precious")
		c.editFile(t, "workloads.yaml", "value: one", "value: two")
		c.apply(t)
		c.answers(t, "db", "precious")
		awaitVisit(t, "! "+visit+" && timeout 2 wget -qO- http://db")
	})
	step(t, "DataOutlivesASuccessorThatFails", func(t *testing.T) {
		machine := c.containerID(t, "workers-1")
		const bad = `{name: workers, node: {kubelet: {clusterDNS: [10.96.0.53]}, userData: [{name: new, content: "#!/bin/sh\ntrue"}]}}`
		reverts(t, c, c.edit(t, "{name: workers}", bad), "check dns failed", "Pool workers has its old shape again.")
		equal(t, "the machine is the same", c.containerID(t, "workers-1") == machine, false)
		c.answers(t, "db", "precious")
	})
	step(t, "ThePlatformGoesAndTheDataStays", func(t *testing.T) {
		c.edit(t, wholePlatform, noPlatform)
		contains(t, c.tryApply().all(), unenforced)
		c.planIsEmpty(t)
		awaitVisit(t, visit)
		c.awaitOn(t, "workers-1", "! "+hasPolicyRules)
		equal(t, "the data", c.kubectl(t, "exec", "db-0", "--", "cat", "/data/index.html"), "precious")
		equal(t, "what is left", c.kubectl(t, "get", "storageclasses,customresourcedefinitions", "-o", "name"), "")
	})
	step(t, "ALostNodeTakesItsClaimAlongByConsent", func(t *testing.T) {
		c.powerCut(t, "workers-1")
		c.kubectl(t, "wait", "node/ready-workers-1", "--for=condition=Ready=Unknown", "--timeout=2m")
		c.edit(t, "{name: workers}", "{name: workers, count: 0}")
		c.tryApply().fails(t, "the data of claim default/data-db-0", "--allow-data-loss")
		c.apply(t, "--allow-data-loss")
		c.kubectl(t, "wait", "persistentvolumes", "--all", "--for=delete", "--timeout=3m")
		lacks(t, c.engine(t, "volume", "ls"), "ready-workers-1")
	})
}
