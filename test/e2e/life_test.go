//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

const lifeSpec = `
  addons: [{name: web, manifests: [web.yaml]}]
  controlPlane:
    apiServer:
      args:
        audit-log-path: /var/log/kubernetes/audit.log
        authentication-token-webhook-version: v1
        enable-admission-plugins: PodNodeSelector
      files:
        - {name: audit.yaml, flag: audit-policy-file, from: {file: audit.yaml}}
        - {name: authn.kubeconfig, flag: authentication-token-webhook-config-file, from: {secretFile: authenticate.kubeconfig}}
        - {name: authz.yaml, flag: authorization-config, from: {file: authz.yaml}}
        - {name: authz.kubeconfig, from: {file: authorize.kubeconfig}}
        - {name: encryption.yaml, flag: encryption-provider-config, from: {file: encryption.yaml}}
      extraVolumes: [{hostPath: /run/kms, mountPath: /run/kms, readOnly: false, type: DirectoryOrCreate}]
    node:
      units:
        - name: node-services.service
          content: "[Service]\nExecStart=/usr/local/bin/node-services node-services\n[Install]\nWantedBy=multi-user.target\n"
      hooks:
        - {name: fetch, stage: beforeJoin, script: "curl -fsS http://SERVER/ -o /usr/local/bin/node-services && chmod +x /usr/local/bin/node-services"}
  node:
    unitsDir: units
    mounts: [{path: /mnt/shared-data, what: tmpfs, type: tmpfs, options: size=1m}]
    sysctls: {net.core.somaxconn: 2345}
    hosts: [{ip: 10.9.8.7, hostnames: [db.example.test]}]
    kubelet: {maxPods: 60}
    hooks:
      - {name: first, stage: beforeJoin, script: 'echo "first $(systemctl is-active kubelet)" >>/var/hooks'}
      - {name: second, stage: beforeJoin, run: everyBoot, script: 'echo "second $(systemctl is-active kubelet) $(findmnt -no FSTYPE /mnt/shared-data)" >>/var/boots'}
      - name: third
        env: {TEXT: '$HOME 100%s "double" ''single'' $(id)'}
        script: |
          echo "third $(systemctl is-active kubelet)" >>/var/hooks
          printf '%s\n' "$TEXT" '%n $$' >/var/text
      - {name: fourth, env: {WORD: fourth}, container: {image: "busybox:stable", command: [sh, -c, 'echo "$WORD" >>/host/var/hooks']}}
    userData:
      - {name: a.cfg, content: "#cloud-config\nwrite_files: [{path: /var/from-a, content: é}]\nruncmd: [echo a >>/var/ran]\n"}
      - {name: b.cfg, content: "#cloud-config\nwrite_files: [{path: /var/from-b, content: b}]\nruncmd: [echo b >>/var/ran]\n"}
  pools:
    - {name: workers, count: 1, labels: {tier: web}}
    - {name: batch, count: 1, taints: ["batch=true:NoSchedule"]}
`

const auditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
rules: [{level: Metadata, resources: [{group: "", resources: [secrets]}]}]
`

func webhookKubeconfig(path string) string {
	return "apiVersion: v1\nkind: Config\ncurrent-context: hook\ncontexts: [{name: hook, context: {cluster: hook}}]\n" +
		"clusters: [{name: hook, cluster: {server: 'http://127.0.0.1:9443/" + path + "'}}]\n"
}

var lifeFiles = map[string]string{
	"audit.yaml":              auditPolicy,
	"authenticate.kubeconfig": webhookKubeconfig("authenticate"),
	"authorize.kubeconfig":    webhookKubeconfig("authorize"),
	"authz.yaml": `
apiVersion: apiserver.config.k8s.io/v1
kind: AuthorizationConfiguration
authorizers:
  - {type: Node, name: node}
  - {type: RBAC, name: rbac}
  - type: Webhook
    name: ours
    webhook:
      timeout: 3s
      subjectAccessReviewVersion: v1
      failurePolicy: NoOpinion
      connectionInfo: {type: KubeConfigFile, kubeConfigFile: /etc/slipway/kube-apiserver/authz.kubeconfig}
`,
	"encryption.yaml": `
apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
  - resources: [secrets]
    providers: [{kms: {apiVersion: v2, name: ours, endpoint: "unix:///run/kms/plugin.sock"}}, {identity: {}}]
`,
	"units/monitor.service":                "[Service]\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n",
	"units/monitor.service.d/10-env.conf":  "[Service]\nEnvironment=LEVEL=debug\n",
	"units/tick.service":                   "[Service]\nType=oneshot\nExecStart=/usr/bin/touch /run/ticked\n",
	"units/tick.timer":                     "[Timer]\nOnActiveSec=1\nAccuracySec=100ms\n[Install]\nWantedBy=timers.target\n",
	"units/greet@.service":                 "[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart=/usr/bin/touch /run/greeted-%i\n[Install]\nWantedBy=multi-user.target\n",
	"units/greet@world.service.d/why.conf": "[Unit]\nDescription=One instance\n",
	"units/kubelet.service.d/50-ours.conf": "[Service]\nEnvironment=OURS=yes\nExecStartPre=/usr/bin/touch /mnt/shared-data/before-kubelet\n",
}

func TestClusterLife(t *testing.T) {
	c := newCluster(t, "life", 1)
	server := serve(t, c.gateway, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, must(os.Executable())) }))
	c.extend(t, strings.Replace(lifeSpec, "SERVER", server, 1))
	c.writeWebServer(t, 1)
	for name, content := range lifeFiles {
		c.write(t, name, content)
	}
	hostSettings := c.try("sh", "-c", "cat /proc/sys/kernel/panic /proc/sys/vm/overcommit_memory /proc/sys/net/core/somaxconn").ok(t)

	step(t, "CtrlCLeavesAClusterThatApplyFinishes", func(t *testing.T) {
		c.try(slipwayBin, "apply").fails(t, "give --yes")
		interrupted := c.background(t, "booting", "apply", "--yes")
		check(t, interrupted.Signal(os.Interrupt))
		equal(t, "the outcome", fmt.Sprint(interrupted.Wait()), "exit status 1")
		c.apply(t)
	})
	step(t, "ThreeNodesAreReady", func(t *testing.T) {
		equal(t, "Ready", c.kubectl(t, "get", "nodes", "-o", `jsonpath={.items[*].status.conditions[?(@.type=="Ready")].status}`), "True True True")
		equal(t, "labelled", c.kubectl(t, "get", "nodes", "-l", "tier=web", "-o", "name"), "node/life-workers-1")
		equal(t, "taints", c.kubectl(t, "get", "node", "life-batch-1", "-o", "jsonpath={.spec.taints[*].key} {.status.capacity.pods}"), "batch 60")
		c.reachesServiceAcrossNodes(t, "busybox:stable")
		c.planIsEmpty(t)
		contains(t, c.slipway(t, "list"), "life")
		contains(t, c.slipway(t, "addons"), "Deployment")
	})
	step(t, "APolicyThatNothingWouldEnforceIsRefused", func(t *testing.T) {
		c.feed(noWayOut, kubectlBin, "create", "-f", "-").fails(t, "set platform.networkPolicy: true")
		c.feed(noWayOut, kubectlBin, "apply", "-f", "-", "--server-side", "--field-manager=slipway", "--dry-run=server").ok(t)
	})
	step(t, "NodesLeaveTheHostAlone", func(t *testing.T) {
		equal(t, "block devices", c.on(t, "workers-1", "find /dev -type b"), "")
		c.try(slipwayBin, "exec", "workers-1", "--", "touch", "/var/lib/containerd/io.containerd.snapshotter.v1.overlayfs/snapshots/1/fs/x").fails(t, "Read-only file system")
		equal(t, "routes out", c.on(t, "workers-1", "ip route show default"), "")
		equal(t, "the host's settings", c.try("sh", "-c", "cat /proc/sys/kernel/panic /proc/sys/vm/overcommit_memory /proc/sys/net/core/somaxconn").ok(t), hostSettings)
		contains(t, c.read("kubeconfig"), "https://127.0.0.1:")
		passed := c.feed("text", slipwayBin, "exec", "workers-1", "--", "sh", "-c", "cat; exit 7")
		equal(t, "exec", passed, result{stdout: "text", status: 7})
	})
	step(t, "UnitsHooksAndAPIServerFilesAreInForce", func(t *testing.T) {
		c.kubectl(t, "create", "secret", "generic", "kept", "--from-literal=value=only-for-the-kms")
		checkNode(t, c, "workers-1", 1)
		checkNode(t, c, "control-plane-1", 1)
		checkAPIServer(t, c)
	})
	step(t, "TheySurviveNodeReboot", func(t *testing.T) {
		c.slipway(t, "node", "reboot", "life-control-plane-1", "--yes")
		checkNode(t, c, "control-plane-1", 2)
		checkAPIServer(t, c)
	})
	step(t, "TheySurviveStopAndStart", func(t *testing.T) {
		c.slipway(t, "stop", "--yes")
		equal(t, "state", c.status(t).Nodes[0].State, "stopped")
		c.slipway(t, "start", "--name", "life", "--yes")
		checkNode(t, c, "workers-1", 2)
		checkNode(t, c, "control-plane-1", 3)
		checkAPIServer(t, c)
	})
	step(t, "TheySurviveAPowerCutWithNoCLI", func(t *testing.T) {
		written := c.on(t, "control-plane-1", "stat -c '%n %i %y' /etc/slipway/kube-apiserver/* /etc/kubernetes/manifests/*")
		c.powerOn(t, c.powerCut(t, "control-plane-1"))
		c.await(t, 3*time.Minute, kubectlBin, "get", "--raw=/readyz", "--request-timeout=3s")
		checkNode(t, c, "control-plane-1", 4)
		checkAPIServer(t, c)
		equal(t, "files after a boot", c.on(t, "control-plane-1", "stat -c '%n %i %y' /etc/slipway/kube-apiserver/* /etc/kubernetes/manifests/*"), written)
		c.planIsEmpty(t)
	})
	step(t, "DeleteLeavesNothingButABackup", func(t *testing.T) {
		volumes := strings.Fields(c.engine(t, "inspect", "--format={{range .Mounts}}{{.Name}} {{end}}", "life-control-plane-1", "life-workers-1", "life-batch-1"))
		volumes = slices.DeleteFunc(volumes, func(name string) bool { return strings.HasPrefix(name, "slipway-images-") }) // A cache, as the node image is.
		equal(t, "volumes in use", len(volumes), 4)
		c.slipway(t, "delete", "--yes")
		lacks(t, c.engine(t, "ps", "--all", "--format={{.Names}}")+c.engine(t, "network", "ls"), "life-")
		lacks(t, c.engine(t, "volume", "ls", "--quiet"), volumes...)
		c.hasOnlyALastBackup(t)
	})
}

func checkNode(t *testing.T, c *cluster, node string, boots int) {
	t.Helper()
	c.awaitOn(t, node, "test -e /run/ticked && test -e /run/greeted-world && systemctl is-active kubelet")
	equal(t, node+"'s units", c.on(t, node, `
		grep -ao LEVEL=debug /proc/$(systemctl show -P MainPID monitor)/environ
		grep -ao OURS=yes /proc/$(systemctl show -P MainPID kubelet)/environ
		systemctl is-active 'mnt-shared\x2ddata.mount'; ls /mnt/shared-data
		cat /proc/sys/net/core/somaxconn; getent hosts db.example.test | cut -d' ' -f1`),
		"LEVEL=debug\nOURS=yes\nactive\nbefore-kubelet\n2345\n10.9.8.7")
	equal(t, node+"'s hooks", c.on(t, node, "cat /var/hooks /var/text"), "first inactive\nthird active\nfourth\n"+`$HOME 100%s "double" 'single' $(id)`+"\n%n $$")
	equal(t, node+"'s boots", c.on(t, node, "grep -cE '^second (inactive|activating) tmpfs$' /var/boots; wc -l </var/boots"), fmt.Sprintf("%d\n%[1]d", boots))
	equal(t, node+"'s cloud-configs", c.on(t, node, "cat /var/from-a /var/from-b /var/ran"), "éba\nb")
}

func checkAPIServer(t *testing.T, c *cluster) {
	t.Helper()
	server := c.kubectl(t, "config", "view", "-o", "jsonpath={.clusters[0].cluster.server}")
	as := func(token string, args ...string) result {
		return c.try(kubectlBin, append([]string{"--kubeconfig", os.DevNull, "--server", server, "--insecure-skip-tls-verify", "--token", token}, args...)...)
	}
	equal(t, "the webhook's user", as(webhookToken, "auth", "whoami", "-o", "jsonpath={.status.userInfo.username}").ok(t), webhookUser)
	as(webhookToken, "get", "configmaps").ok(t)
	as(webhookToken, "get", "secrets").fails(t, "Forbidden")
	as("wrong", "get", "configmaps").fails(t, "logged in")

	equal(t, "the Secret", c.kubectl(t, "get", "secret", "kept", "-o", "go-template={{.data.value | base64decode}}"), "only-for-the-kms")
	probe := fmt.Sprint("probe-", time.Now().UnixNano())
	c.try(kubectlBin, "get", "secret", probe).fails(t, "NotFound")
	c.awaitOn(t, "control-plane-1", "grep -q "+probe+" /var/log/kubernetes/audit.log")
	equal(t, "modes and storage", c.on(t, "control-plane-1", `
		stat -c %a /etc/slipway/kube-apiserver/* | sort -u
		grep -rlq k8s:enc:kms:v2:ours /var/lib/etcd && echo encrypted
		if grep -rlq only-for-the-kms /var/lib/etcd; then echo plain; fi
		pgrep -af '^kube-apiserver' | grep -o 'enable-admission-plugins=[^ ]*'`),
		"400\nencrypted\nenable-admission-plugins=NodeRestriction,PodNodeSelector")
}

// hasOnlyALastBackup is what delete leaves of the state. It then removes that.
func (c *cluster) hasOnlyALastBackup(t *testing.T) {
	t.Helper()
	left := strings.Fields(c.try("find", c.path("state"), "-type", "f").ok(t))
	slices.Sort(left)
	if len(left) != 2 || !strings.HasSuffix(left[0], c.name+".slipway-backup") || left[1] != left[0]+".key" {
		t.Fatalf("the state has %v", left)
	}
	check(t, os.RemoveAll(c.path("state", c.name)))
}
