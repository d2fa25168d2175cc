//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"slipway/internal/node/paths"
)

// hostInventory leaves out what the system writes by itself, at a login or when one of its timers fires.
const hostInventory = `find /etc /opt /usr/local /var/lib /var/backups -maxdepth 3 -xdev | sort |
	grep -Ev '^/var/lib/(systemd/|lastlog|wtmpdb|apt/daily_lock|apt/periodic/)|^/var/backups/(dpkg|apt|alternatives)[.]'
cat /etc/hosts; pgrep -l 'kube|containerd|etcd|slipway|coredns|httpd' || true; ip -o link | cut -d: -f2 | cut -d@ -f1; ip route`

func TestOwnHostsOverSSH(t *testing.T) {
	b := newHostBed(t, "hosts", 6)
	c := b.cluster
	one, two, three := b.add(t, 11), b.add(t, 12), b.add(t, 13)
	untouched := b.inside(t, one, hostInventory)
	c.env = append(c.env, "MONITOR_TOKEN="+marker+"-one")
	c.writeWebServer(t, 1)
	for name, content := range lifeFiles {
		c.write(t, name, content)
	}
	c.extend(t, `
  addons: [{name: web, manifests: [web.yaml]}]
  platform: {networkPolicy: true}
  controlPlane:
    hosts: [`+one+`]
    apiServer: {args: {audit-log-maxage: 7}}
  node:
    `+ignoreTheDisk+`
    unitsDir: units
    mounts: [{path: /mnt/shared-data, what: tmpfs, type: tmpfs}]
    hosts: [{ip: 10.9.8.7, hostnames: [db.example.test]}]
  pools:
    - name: workers
      hosts: [`+two+`, `+three+`]
      node:
        files: [{path: /etc/monitor/token, from: {env: MONITOR_TOKEN}, restart: [monitor.service]}]
        hooks: [{name: greet, env: {TEXT: "it's $5"}, script: 'echo "$TEXT" >>/var/greeted'}]
        healthChecks: [{name: token, script: "! grep bad /etc/monitor/token", timeout: 2s}]
`)
	step(t, "EachFaultHasItsMessage", func(t *testing.T) {
		contains(t, c.slipway(t, "doctor"), "ok "+three)
		undo := c.edit(t, three, b.prefix+"99")
		c.tryApply().fails(t, "is down or cannot be reached")
		undo()
		undo = c.editFile(t, "known_hosts", two+" ", two+" "+b.inside(t, one, "cut -d' ' -f1,2 /etc/ssh/ssh_host_ecdsa_key.pub")+"\n# ")
		c.tryApply().fails(t, "the host key of "+two+" has changed")
		undo()
		equal(t, "what changed on the first host", cmp.Diff(untouched, b.inside(t, one, hostInventory)), "")
	})
	step(t, "ADroppedConnectionIsFinishedByTheNextApply", func(t *testing.T) {
		c.slipway(t, "bundle", "create", "--out", "site.tar")
		c.edit(t, "  addons:", "  artifacts: {bundle: site.tar}\n  addons:")
		first := c.background(t, "hosts-workers-2: receiving programs", "apply", "--yes")
		b.inside(t, three, "pkill -KILL sshd-session")
		equal(t, "the first apply failed", first.Wait() != nil, true)
		contains(t, c.read("background.log"), "the connection to "+three+" dropped")
		c.apply(t)
		c.reachesServiceAcrossNodes(t, "busybox:stable")
		c.planIsEmpty(t)
	})
	step(t, "UnitsHooksAndSecretsAreInForce", func(t *testing.T) {
		c.awaitOn(t, "workers-2", "test -e /run/ticked -a -e /run/greeted-world -a -e /mnt/shared-data/before-kubelet && getent hosts db.example.test")
		equal(t, "files", c.on(t, "workers-2", "cat /var/greeted; stat -c %a /etc/monitor/token; id -u"), "it's $5\n400\n0")
		equal(t, "exec", c.feed("text", slipwayBin, "exec", "workers-1", "--", "sh", "-c", "cat; exit 7"), result{stdout: "text", status: 7})
		monitor := c.pids(t, "workers-2", "sleep infinity")
		c.env = append(c.env, "MONITOR_TOKEN="+marker+"-two")
		lacks(t, c.apply(t), marker)
		equal(t, "the unit is the same", c.pids(t, "workers-2", "sleep infinity") == monitor, false)
		equal(t, "the other pool's disk", c.on(t, "control-plane-1", "test -e /etc/monitor || echo clean"), "clean")
	})
	step(t, "CtrlCDoesNotWaitForAHostsCommand", func(t *testing.T) {
		running := c.background(t, "started", "exec", "workers-1", "--", "sh", "-c", "echo started; exec sleep 47")
		check(t, running.Signal(os.Interrupt))
		equal(t, "it failed", running.Wait() != nil, true)
		b.inside(t, two, "pkill --full --exact 'sleep 47'") // This fails if the command has ended first.
	})
	step(t, "APolicyHoldsForAPodsFirstPackets", func(t *testing.T) {
		api := c.kubectl(t, "get", "service", "kubernetes", "-o", "jsonpath={.spec.clusterIP}")
		c.feed(noWayOut, kubectlBin, "apply", "-f", "-").ok(t)
		knock := func(name, script string) {
			c.kubectl(t, "run", name, "--image=busybox:stable", "--restart=Never", "--", "sh", "-c", fmt.Sprintf(script, "nc -w 1 "+api+" 443 </dev/null"))
			c.kubectl(t, "wait", "pod/"+name, "--for=jsonpath={.status.phase}=Succeeded", "--timeout=1m")
		}
		knock("free", "until %s; do sleep 1; done")
		knock("shut-in", "for try in 1 2 3; do ! %s || exit 1; done")
		c.kubectl(t, "delete", "pod/free", "pod/shut-in", "networkpolicy/no-way-out")
	})
	step(t, "BadChangesRevert", func(t *testing.T) {
		good := c.env
		c.env = append(c.env, "MONITOR_TOKEN="+marker+"-bad")
		lacks(t, reverts(t, c, func() { c.env = good }, "x hosts-workers-1 reverted", "The other node was not touched."), marker)
		reverts(t, c, c.edit(t, "audit-log-maxage", "no-such-flag"), "x hosts-control-plane-1 reverted", "unknown flag: --no-such-flag")
	})
	step(t, "AHostOfAnotherClusterIsRefused", func(t *testing.T) {
		c.write(t, "other.yaml", strings.Replace(c.read("slipway.yaml"), "{name: hosts}", "{name: other}", 1))
		c.tryApply("-f", "other.yaml").fails(t, "belongs to another cluster: it is node hosts-control-plane-1 of hosts")
	})
	step(t, "AMissingStateIsRecognised", func(t *testing.T) {
		c.tryApply("--state", t.TempDir()).fails(t, "is node hosts-control-plane-1 of a running cluster of this name", "its state is missing here")
	})
	step(t, "ANodeWithoutItsAgentOnlyGetsThatBack", func(t *testing.T) {
		running := func() string { return b.inside(t, one, "pgrep --exact etcd; pgrep --exact kubelet") + workloads(t, c) }
		before := running()
		b.inside(t, one, "rm "+paths.AgentPath)
		contains(t, c.slipway(t, "status"), "agent missing")
		contains(t, c.apply(t, "--max-disruption=reload"), "+ the agent of hosts-control-plane-1", "No changes.")
		equal(t, "processes and pods", running(), before)
	})
	step(t, "AHostLeavesAndComesBackThroughABastion", func(t *testing.T) {
		c.write(t, "stolen.pem", b.inside(t, two, "cat "+paths.KubeletCredential))
		undo := c.edit(t, two+", ", "")
		c.apply(t)
		c.write(t, "node.yaml", "apiVersion: v1\nkind: Node\nmetadata: {name: hosts-workers-1}")
		c.await(t, 5*time.Second, "sh", "-c", `"$0" "$@" 2>&1 | grep 'this node was removed from the cluster'`, kubectlBin,
			"create", "-f", "node.yaml", "--dry-run=server", "--validate=false",
			"--kubeconfig=/dev/null", "--server=https://"+one+":6443", unverified, "--client-certificate=stolen.pem", "--client-key=stolen.pem")
		equal(t, "nodes", c.kubectl(t, "get", "nodes", "-o", "jsonpath={.items[*].metadata.name}"), "hosts-control-plane-1 hosts-workers-2")
		equal(t, "the agent", b.inside(t, two, "test -e /var/lib/slipway || echo gone"), "gone")
		undo()
		b.inside(t, two, "mkdir -p /var/lib/rancher/k3s")
		c.tryApply().fails(t, "belongs to a cluster that Slipway did not make: it has /var/lib/rancher/k3s")
		b.inside(t, two, "rm -r /var/lib/rancher")
		c.edit(t, "user: admin,", "user: admin, bastion: "+one+",")
		count := func(script string) int { return must(strconv.Atoi(b.inside(t, two, script))) }
		const receivedBytes = "cat /sys/class/net/eth0/statistics/rx_bytes"
		before := count(receivedBytes)
		older := c.read("state/hosts/state.json")
		c.apply(t)
		newest := c.read("state/hosts/state.json")
		c.write(t, "state/hosts/state.json", older)
		c.tryApply().fails(t, "the state is behind the nodes: hosts-workers-3 was changed")
		c.write(t, "state/hosts/state.json", newest)
		received, stored := count(receivedBytes)-before, count("du --summarize --bytes /opt/slipway | cut -f1")
		t.Logf("the host received %d bytes, for a store of %d", received, stored)
		equal(t, "compression halved them", received <= stored/2, true)
		c.awaitReady(t, 3)
	})
	step(t, "DeleteTakesAwayWhatSlipwayPutThere", func(t *testing.T) {
		b.inside(t, one, "systemctl start apt-daily apt-daily-upgrade dpkg-db-backup") // As their timers do at some hours.
		c.slipway(t, "delete", "--yes")
		equal(t, "what changed on the first host", cmp.Diff(untouched, b.inside(t, one, hostInventory)), "")
	})
}

func TestVirtualAddressSurvivesAHost(t *testing.T) {
	b := newHostBed(t, "floating", 7)
	c, virtual := b.cluster, b.prefix+"100"
	hosts := []string{b.add(t, 11), b.add(t, 12), b.add(t, 13)}
	c.extend(t, "  node: {"+ignoreTheDisk+"}\n  controlPlane:\n    hosts: ["+strings.Join(hosts, ", ")+"]\n    endpoint: {virtualIP: "+virtual+"}\n")
	c.writeWebServer(t, 3)
	// A Deployment's pods would all start on the first host, before the others have joined.
	c.editFile(t, "web.yaml", "Deployment\nmetadata: {name: web}\nspec:\n  replicas: 3", "DaemonSet\nmetadata: {name: web}\nspec:")
	c.editFile(t, "web.yaml", "  ports: [{port: 80", "  type: LoadBalancer\n  ports: [{port: 80")
	c.extend(t, "  platform: {loadBalancer: {addresses: ["+b.prefix+"240/28]}, networkPolicy: true}\n  addons: [{name: web, manifests: [web.yaml]}]\n")
	c.apply(t)
	contains(t, c.read("kubeconfig"), "https://"+virtual+":7445")
	c.await(t, time.Minute, kubectlBin, "get", "nodes", "--request-timeout=3s")
	step(t, "AServiceOutlivesTheHostThatAnswersForIt", func(t *testing.T) {
		c.kubectl(t, "rollout", "status", "daemonset/web", "--timeout=2m")
		c.answers(t, "web", "served on")
		equal(t, "restarts of the speakers", c.kubectl(t, "get", "pods", "-n", "metallb-system", "-l", "app.kubernetes.io/name=metallb-speaker",
			"-o", "jsonpath={.items[*].status.containerStatuses[0].restartCount}"), "0 0 0")
		// A ServiceL2Status would not do: a speaker that has just started may take it over, and then delete it.
		neighbour := c.try("ip", "neighbour", "show", c.kubectl(t, "get", "service", "web", "-o", "jsonpath={.status.loadBalancer.ingress[0].ip}")).ok(t)
		speaker := slices.IndexFunc(hosts, func(host string) bool {
			return strings.Contains(neighbour, b.inside(t, host, "cat /sys/class/net/eth0/address"))
		})
		if speaker < 0 {
			t.Fatalf("no host answers ARP for the Service: %q", neighbour)
		}
		id := b.ids[hosts[speaker]]
		c.engine(t, "kill", id)
		c.engine(t, "wait", id)
		// It may have held the API's address too.
		c.await(t, time.Minute, kubectlBin, "get", "nodes", "--request-timeout=3s")
		c.answers(t, "web", "served on")
		c.powerOn(t, id)
		c.awaitReady(t, 3)
		awaitEtcd(t, c, 3)
	})
	var holders []string
	for _, host := range hosts {
		if strings.Contains(b.inside(t, host, "ip -o address"), virtual) {
			holders = append(holders, host)
		}
	}
	equal(t, "holders", len(holders), 1)
	c.engine(t, "kill", b.ids[holders[0]])
	c.await(t, 2*time.Minute, kubectlBin, "create", "configmap", "after", "--request-timeout=3s")
	contains(t, c.slipway(t, "status"), "is up", "unreachable", "unhealthy")

	step(t, "DeleteSparesAHostThatAnotherClusterHasTaken", func(t *testing.T) {
		taken := hosts[slices.IndexFunc(hosts, func(host string) bool { return host != holders[0] })]
		b.inside(t, taken, paths.AgentPath+" reset; mkdir -p /var/lib/etcd/member; echo theirs >/var/lib/etcd/member/db")
		contains(t, c.slipway(t, "status"), "foreign", "has etcd data in /var/lib/etcd that is not this cluster's")
		contains(t, c.try(slipwayBin, "delete", "--yes", "--force").all(), "nothing on its host is touched")
		equal(t, "their data", b.inside(t, taken, "cat /var/lib/etcd/member/db"), "theirs")
	})
}
