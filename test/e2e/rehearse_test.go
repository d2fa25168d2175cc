//go:build e2e

package e2e

import (
	"crypto/tls"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// kopsCluster has a hook, an audit policy file and IAM mappings.
const kopsCluster = `apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata: {name: shop.example.com}
spec:
  cloudProvider: aws
  configBase: s3://acme-kops/shop.example.com
  kubernetesVersion: 1.34.3
  networkCIDR: 172.20.0.0/16
  subnets: [{name: a, zone: ` + stsRegion + `a, type: Private, cidr: 172.20.32.0/19}]
  authentication:
    aws:
      backendMode: CRD
      clusterID: shop-id
      identityMappings:
        - {arn: "` + rolePath + `Admin", username: "admin:{{SessionName}}", groups: ["system:masters"]}
  kubeAPIServer:
    auditLogPath: /var/log/kube-apiserver-audit.log
    auditPolicyFile: /srv/kubernetes/kube-apiserver/audit.yaml
  fileAssets:
    - name: audit-policy
      path: /srv/kubernetes/kube-apiserver/audit.yaml
      roles: [ControlPlane]
      content: |
        apiVersion: audit.k8s.io/v1
        kind: Policy
        rules: [{level: Metadata, verbs: [create], resources: [{group: "", resources: [configmaps]}]}]
  hooks:
    - name: site.service
      roles: [Node]
      before: [kubelet.service]
      manifest: |
        Type=oneshot
        RemainAfterExit=true
        ExecStart=/bin/sh -c 'echo prepared >/run/site'
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: control-plane-a}
spec: {role: Master, machineType: m7i.large, minSize: 1, maxSize: 1, subnets: [a]}
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: workers}
spec: {role: Node, machineType: m7i.large, minSize: 0, maxSize: 20, subnets: [a]}
`

var standInName = regexp.MustCompile(`rehearsal-[a-z0-9]{6}`)

// standIn returns the cluster that a rehearsal's output names, and sees that it ends with the test.
func (c *cluster) standIn(t *testing.T, output string) *cluster {
	t.Helper()
	standIn := &cluster{name: standInName.FindString(output), dir: c.dir, env: c.env}
	if standIn.name == "" {
		t.Fatalf("no stand-in is named in:\n%s", output)
	}
	t.Cleanup(func() { standIn.try(slipwayBin, "delete", "--name", standIn.name, "--yes", "--force") })
	return standIn
}

func (c *cluster) isGone(t *testing.T) {
	t.Helper()
	lacks(t, c.engine(t, "ps", "--all", "--format={{.Names}}")+c.engine(t, "network", "ls")+c.engine(t, "volume", "ls"), c.name)
	if left, _ := filepath.Glob(c.path("state", "*")); left != nil {
		t.Fatalf("state is left: %v", left)
	}
}

func TestImportedKopsClusterIsRehearsed(t *testing.T) {
	c := newCluster(t, "shop", 0)
	c.write(t, "kops.yaml", kopsCluster)
	c.write(t, "slipway.yaml", c.slipway(t, "import", "kops.yaml")+"\n")
	r := c.try(slipwayBin, "rehearse", "--keep")
	kept := c.standIn(t, r.all())
	contains(t, r.ok(t), "no sandbox", "1 node stands in for 0 to 20", "slipway delete --name "+kept.name, "passed")
	c.write(t, "kubeconfig", kept.slipway(t, "kubeconfig", "--name", kept.name))
	equal(t, "the nodes", len(kept.status(t).Nodes), 2)

	equal(t, "the hook's work in the second boot", kept.on(t, "workers-1", "cat /run/site"), "prepared")
	equal(t, "the routes out", kept.on(t, "workers-1", "ip route show default"), "")

	token := kept.standInSTS(t)
	asAdmin := func(args ...string) []string {
		return append([]string{"--kubeconfig=iam.kubeconfig", "--token", token}, args...)
	}
	c.write(t, "iam.kubeconfig", kept.slipway(t, "kubeconfig", "--name", kept.name, "--iam"))
	c.await(t, time.Minute, kubectlBin, asAdmin("create", "configmap", "by-iam")...)
	c.kubectl(t, asAdmin("create", "secret", "generic", "unaudited")...)
	kept.awaitOn(t, "control-plane-1", "grep -q by-iam /var/log/kube-apiserver-audit.log")
	audit := kept.on(t, "control-plane-1", "cat /var/log/kube-apiserver-audit.log")
	contains(t, audit, `"username":"admin:ana-example.com"`)
	lacks(t, audit, "unaudited")

	kept.slipway(t, "delete", "--name", kept.name, "--yes")
	kept.hasOnlyALastBackup(t)
	kept.isGone(t)
}

// standInSTS gives a stand-in's authenticator the STS that it has no route to,
// and returns a token of the administrator's role.
func (c *cluster) standInSTS(t *testing.T) string {
	t.Helper()
	gateway := c.on(t, "control-plane-1", "awk '{print $2}' /etc/resolv.conf")
	ca, key := selfSigned(t, stsHost)
	sts := &stsDouble{}
	listener := tls.NewListener(listen(t, gateway+":443"), &tls.Config{Certificates: []tls.Certificate{must(tls.X509KeyPair([]byte(ca), []byte(key)))}})
	go func() { _ = (&http.Server{Handler: sts, ReadHeaderTimeout: time.Minute}).Serve(listener) }()
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(c.tryOn("control-plane-1", "tail -n 15 /var/log/pods/*authenticator*/*/*.log").all())
		}
	})
	pid := strings.Fields(c.pids(t, "control-plane-1", "aws-iam-authenticator"))[1]
	c.feed(ca, slipwayBin, "exec", "--name", c.name, "control-plane-1", "--", "sh", "-ec",
		`cat >/etc/ssl/certs/sts.pem; echo "$1 $2" | tee -a /etc/hosts /var/lib/kubelet/pods/*/etc-hosts; kill -KILL "$3"`, "sh", gateway, stsHost, pid).ok(t)
	return presignedToken(sts.Credentials(adminRole), "shop-id", time.Now())
}

func TestRehearsalCatchesFaults(t *testing.T) {
	const header = "apiVersion: slipway/v1\nkind: Cluster\nmetadata: {name: prod}\nspec:\n  state: s3://acme-slipway\n  provider: {aws: {region: eu-west-1}}\n"
	c := newCluster(t, "prod", 0)
	catches := func(t *testing.T, spec string, args []string, words ...string) result {
		t.Helper()
		c.write(t, "slipway.yaml", header+spec)
		r := c.try(slipwayBin, append([]string{"rehearse"}, args...)...)
		standIn := c.standIn(t, r.all())
		lacks(t, r.fails(t, words...), "was not removed")
		standIn.isGone(t)
		return r
	}
	// It makes a directory that must not exist yet.
	const newHook = "    hooks: [{name: layout, stage: beforeJoin, script: mkdir /var/lib/site}]\n"

	t.Run("ABadAPIServerFlag", func(t *testing.T) {
		catches(t, "  controlPlane: {apiServer: {args: {audit-log-maxag: 7}}}\n", nil, "unknown flag: --audit-log-maxag", "slipway.yaml:7:37: ", "failed on the first boot")
	})
	t.Run("AFailingHook", func(t *testing.T) {
		catches(t, "  node: {hooks: [{name: register, stage: beforeJoin, script: 'echo no licence; false'}]}\n", nil,
			"hook register failed", "no licence", "slipway.yaml:7:18: ", "failed on the first boot")
	})
	t.Run("AUnitThatFailsOnlyOnTheSecondBoot", func(t *testing.T) {
		// All else here must pass in both boots: the new hook, and what has a stand-in.
		r := catches(t, "  node:\n"+newHook+`    mounts: [{path: /mnt/shared, efs: fs-0123456789abcdef0}]
    files: [{path: /etc/token, from: {awsSecret: {name: prod/token}}}]
    healthChecks: [{name: stand-ins, script: "mountpoint /mnt/shared; test -s /etc/token"}]
    units:
      - name: lock.service
        enable: true
        content: "[Service]\nType=oneshot\nExecStart=/bin/mkdir /mnt/shared/lock\n[Install]\nWantedBy=multi-user.target\n[Unit]\nRequiresMountsFor=/mnt/shared\n"
`, nil, "units, hooks and health checks pass", "lock.service failed", "File exists", "failed after the reboot")
		contains(t, r.stdout, "stands in for fs-0123456789abcdef0", "stands in for the AWS secret prod/token")
	})
	t.Run("AChangeThatOnlyAnOldClusterCannotTake", func(t *testing.T) {
		c.write(t, "old.yaml", header+"  node:\n    files: [{path: /etc/motd, content: old}]\n    hooks: [{name: layout, script: mkdir -p /var/lib/site/v1}]\n")
		r := catches(t, "  node:\n"+newHook, []string{"--from", "old.yaml"}, "reverted", "hook layout failed", "File exists", "failed in the change")
		contains(t, r.stdout, "- /etc/motd", "hook layout")
	})
	t.Run("CtrlCLeavesNothing", func(t *testing.T) {
		c.write(t, "slipway.yaml", header)
		rehearsing := c.background(t, "control-plane-1: booting", "rehearse")
		standIn := c.standIn(t, c.read("background.log"))
		check(t, rehearsing.Signal(os.Interrupt))
		if err := rehearsing.Wait(); err == nil || err.Error() != "exit status 1" {
			t.Fatalf("it ended with %v", err)
		}
		contains(t, c.read("background.log"), "the rehearsal was interrupted")
		standIn.isGone(t)
	})
}
