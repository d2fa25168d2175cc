//go:build e2e

package e2e

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// goodWorkerChanges look like the bad ones, and do no harm.
func goodWorkerChanges() []faultCase {
	return []faultCase{
		{name: "RollingRebootKeepsDNS", steps: rebootsWithDNS,
			patch: workerPatch(fileField("/etc/systemd/system.conf.d/ours.conf", "[Manager]\nDefaultTasksMax=5000\n")),
			then:  workersPrint("systemctl show -P DefaultTasksMax", "5000")},
		{name: "StaticCPUsAndBack", steps: staticCPUsAndBack, patch: kubeletPatch(`cpuManagerPolicy: static, reservedSystemCPUs: "0"`)},
		{name: "FirewallThatSparesTheCluster", patch: firewallPatch("telnet", "forward", "tcp dport 23 drop"),
			then: workersPrint("nft list table ip telnet | grep -c 'dport 23 drop'", "1")},
		{name: "KubeletAsksForAServingCertificate", patch: kubeletPatch("serverTLSBootstrap: true"), then: kubeletsServeWithTheClusterCA},
		{name: "HookThatMayFail", patch: workerPatch("hooks: [{name: optional, script: 'touch /var/tried; exit 1', onFailure: warn}]"),
			then: workersPrint("ls /var/tried", "/var/tried")},
		{name: "KubeletOnAnotherPort", patch: kubeletPatch("port: 10260"), then: func(t *testing.T, b *faultBed) {
			equal(t, "the port", b.nodeObject(t, "workers-2").Status.DaemonEndpoints.KubeletEndpoint.Port, 10260)
		}},
		{name: "StrictReversePathFilter", patch: workerPatch("sysctls: {net.ipv4.conf.all.rp_filter: 1}"),
			then: workersPrint("cat /proc/sys/net/ipv4/conf/all/rp_filter", "1")},
		{name: "SecondRuntimeThatIsNotInstalled",
			patch: containerdPatch("gvisor",
				"[plugins.'io.containerd.cri.v1.runtime'.containerd.runtimes.runsc]\nruntime_type = 'io.containerd.runsc.v1'"),
			then: workersPrint("containerd config dump | grep -c io.containerd.runsc.v1", "1")},
		{name: "NoScheduleTaint", patch: poolPatch(`taints: ["dedicated=shop:NoSchedule"]`), then: func(t *testing.T, b *faultBed) {
			// The checks first meet the taint in the change after it.
			b.acceptInPlace(t, workerPatch(fileField("/etc/tainted", "yes")))
			for _, node := range b.workers {
				contains(t, fmt.Sprint(b.nodeObject(t, node).Spec.Taints), "dedicated shop NoSchedule")
			}
		}},
		{name: "FullPool", given: kubeletPatch(fmt.Sprint("maxPods: ", podsOnAFullNode)), steps: changesAFullPool,
			patch: workerPatch(fileField("/etc/full", "yes")), then: workersPrint("cat /etc/full", "yes")},
	}
}

func (b *faultBed) nodeObject(t *testing.T, short string) *core.Node {
	t.Helper()
	node, err := b.api.Nodes().Get(context.Background(), b.node(short), meta.GetOptions{})
	check(t, err)
	return node
}

func rebootsWithDNS(t *testing.T, b *faultBed, patch string) {
	contains(t, b.kubectl(t, "get", "poddisruptionbudgets", "-n", "kube-system", "-o", "jsonpath={.items[*].spec.selector}"), "kube-dns")
	matches(t, b.kubectl(t, "get", "deployment", "coredns", "-n", "kube-system", "-o", "jsonpath={.spec.template.spec}"),
		"topologySpreadConstraints|podAntiAffinity")

	const script = `while sleep 0.3; do
		if timeout 2 nslookup -type=a web.default.svc.cluster.local >/dev/null 2>&1; then echo answered; else echo missed; fi
	done`
	check(t, b.create("default", deployment{name: "asker", app: "asker", script: script, replicas: 1, node: b.node("control-plane-1")}.String()))
	defer b.kubectl(t, "delete", "deployment", "asker", "--cascade=foreground")
	asker, err := b.awaitPods("default", "asker", 1)
	check(t, err)

	const boot = "cat /proc/sys/kernel/random/boot_id"
	before := b.on(t, "workers-2", boot)
	contains(t, b.accept(t, patch).stdout, "drain, reboot")
	equal(t, "the boot is the same", b.on(t, "workers-2", boot) == before, false)

	logs, err := b.logsOf(asker[0])
	check(t, err)
	t.Logf("DNS answered %d times, and missed %d", strings.Count(logs, "answered"), strings.Count(logs, "missed"))
	contains(t, logs, "answered")
	// A resolver tries twice, so one lost packet is no outage.
	lacks(t, logs, "missed\nmissed")
}

func staticCPUsAndBack(t *testing.T, b *faultBed, patch string) {
	const policy = `grep -o '"policyName":"[a-z]*"' /var/lib/kubelet/cpu_manager_state`
	contains(t, b.accept(t, patch).stdout, "drain")
	b.onWorkersIs(t, policy, `"policyName":"static"`)
	check(t, b.probe())
	contains(t, b.accept(t, kubeletPatch("cpuManagerPolicy: null, reservedSystemCPUs: null")).stdout, "drain")
	b.onWorkersIs(t, policy, `"policyName":"none"`)
}

func kubeletsServeWithTheClusterCA(t *testing.T, b *faultBed) {
	roots := x509.NewCertPool()
	equal(t, "the CA is PEM", roots.AppendCertsFromPEM([]byte(b.on(t, "workers-1", "cat /etc/kubernetes/pki/ca.crt"))), true)
	for _, worker := range b.workers {
		node := b.nodeObject(t, worker).Status
		i := slices.IndexFunc(node.Addresses, func(a core.NodeAddress) bool { return a.Type == core.NodeInternalIP })
		equal(t, worker+" has an address", i >= 0, true)
		address := net.JoinHostPort(node.Addresses[i].Address, fmt.Sprint(node.DaemonEndpoints.KubeletEndpoint.Port))
		connection, err := tls.DialWithDialer(&net.Dialer{Timeout: 10 * time.Second}, "tcp", address, &tls.Config{RootCAs: roots})
		check(t, err)
		connection.Close()
	}
}

const podsOnAFullNode = 8

func changesAFullPool(t *testing.T, b *faultBed, patch string) {
	filler := deployment{name: "filler", app: "filler", script: servePodName, replicas: podsOnAFullNode * len(b.workers)}
	check(t, b.create("default", filler.String()))
	defer b.kubectl(t, "delete", "deployment", "filler", "--cascade=foreground")
	onWorkers := func() []string {
		pods, err := b.runningPods("", "")
		check(t, err)
		var ids []string
		for _, pod := range pods {
			if pod.Spec.NodeName != b.node("control-plane-1") {
				ids = append(ids, pod.Name+" "+pod.Status.ContainerStatuses[0].ContainerID)
			}
		}
		return slices.Sorted(slices.Values(ids))
	}
	var before []string
	eventually(t, 2*time.Minute, func() error {
		before = onWorkers()
		if len(before) != podsOnAFullNode*len(b.workers) {
			return fmt.Errorf("the pool is not full: %v", before)
		}
		return nil
	})
	b.accept(t, patch)
	equal(t, "the pool's pods", strings.Join(onWorkers(), "\n"), strings.Join(before, "\n"))
}
