//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
)

func TestUpgradeRenewAndRestore(t *testing.T) {
	c := newCluster(t, "years", 9)
	key := must(age.GenerateX25519Identity())
	c.write(t, "age.key", key.String()+"\n")
	c.write(t, "audit.yaml", auditPolicy)
	c.writeWebServer(t, 1)
	old := filepath.Join(root, "out", "bundle-1.33")
	c.extend(t, `
  artifacts: {bundle: `+old+`}
  kubernetes: {version: 1.33}
  deletionProtection: true
  backup: {every: 30s, keep: 2, recipients: [`+key.Recipient().String()+`]}
  addons: [{name: web, manifests: [web.yaml]}]
  controlPlane:
    apiServer:
      args: {audit-log-path: /var/log/kubernetes/audit.log}
      files: [{name: audit.yaml, flag: audit-policy-file, from: {file: audit.yaml}}]
  pools:
    - name: workers
      node:
        units: [{name: monitor.service, content: "[Service]\nExecStart=/bin/sleep 4004d\n[Install]\nWantedBy=multi-user.target\n"}]
`)
	t.Cleanup(func() { unprotect(t, c) })
	c.apply(t)
	step(t, "EtcdctlRestoresAtTheOldVersion", func(t *testing.T) {
		c.kubectl(t, "create", "configmap", "early")
		c.slipway(t, "backup", "--out", "old.backup")
		c.kubectl(t, "delete", "configmap", "early")
		c.slipway(t, "restore", "old.backup", "--identity=age.key", "--yes")
		c.kubectl(t, "get", "configmap", "early")
	})
	w := startWriter(t, c)

	step(t, "AnInterruptedUpgradeIsFinished", func(t *testing.T) { upgrade(t, c, old) })
	w.getsThrough(t)
	w.stop()
	step(t, "RestoreNeedsNoMachine", func(t *testing.T) { restore(t, c) })
	w.lostNothing(t)
	step(t, "CertificatesRenewByThemselves", func(t *testing.T) {
		processes := c.pids(t, "control-plane-1", "kube-apiserver", "etcd", "kube-scheduler", "kube-controller-manager", "kubelet")
		first := c.status(t).Nodes
		eventually(t, 130*time.Second, func() error {
			for _, n := range first {
				if left := time.Until(n.CertificatesExpire); left > -2*time.Second {
					return fmt.Errorf("the first certificates of %s last another %s", n.Name, left)
				}
			}
			return nil
		})
		for _, n := range c.status(t).Nodes {
			equal(t, n.Name+" is Ready with a valid certificate", n.Ready && n.CertificatesExpire.After(time.Now()), true)
		}
		c.reachesServiceAcrossNodes(t, "busybox:stable")
		equal(t, "processes", c.pids(t, "control-plane-1", "kube-apiserver", "etcd", "kube-scheduler", "kube-controller-manager", "kubelet"), processes)
	})
	step(t, "BackupsKeepToTheirSchedule", func(t *testing.T) {
		equal(t, "backups", c.on(t, "control-plane-1", "for file in /var/backups/slipway/*-backup; do head -n1 $file; done"), "age-encryption.org/v1\nage-encryption.org/v1")
		c.try(slipwayBin, "delete", "--yes").fails(t, "deletionProtection")
	})
}

// unprotect lets the clean-up delete the cluster, whatever state it is in.
func unprotect(t *testing.T, c *cluster) {
	t.Helper()
	if text, err := os.ReadFile(c.path("state", c.name, "state.json")); err == nil {
		c.write(t, filepath.Join("state", c.name, "state.json"), strings.Replace(string(text), `"deletionProtection": true`, `"deletionProtection": false`, 1))
	}
}

func upgrade(t *testing.T, c *cluster, oldBundle string) {
	undo := c.edit(t, "version: 1.33", "version: 1.35")
	c.try(slipwayBin, "plan").fails(t, "skips a minor", "upgrade to 1.34 first")
	undo()
	c.edit(t, "version: 1.33", "version: 1.34")
	c.try(slipwayBin, "plan").fails(t, "is for Kubernetes 1.33")
	c.edit(t, oldBundle, bundleDir)
	contains(t, c.slipway(t, "plan"), "snapshot of etcd", "1.33.4 to 1.34.3; one-way", "3.5 to 3.6; one-way", "drain, restart")

	kill(t, c.background(t, "years-control-plane-1: starting etcd", "apply", "--yes"))
	c.apply(t)
	equal(t, "kubelets", c.kubectl(t, "get", "nodes", "-o", "jsonpath={..kubeletVersion} {..unschedulable}"), "v1.34.3 v1.34.3")
	contains(t, c.kubectl(t, "version"), "Server Version: v1.34.3")
	contains(t, c.kubectl(t, "-n", "kube-system", "get", "daemonset,deployment", "-o", "wide"), "kube-proxy:v1.34.3", "coredns:v1.12.1")
	contains(t, c.on(t, "control-plane-1", "pgrep -af '^kube-apiserver'; cat /etc/kubernetes/manifests/etcd.yaml"), "--audit-policy-file=", "etcd:3.6.16-0")
	contains(t, c.on(t, "control-plane-1", "curl -s 127.0.0.1:2381/metrics"), `etcd_cluster_version{cluster_version="3.6"} 1`)
	c.pids(t, "workers-1", "sleep 4004d")
	// Each of the two applies has kept one, after the restore's.
	equal(t, "snapshots", len(must(os.ReadDir(c.path("state", c.name, "snapshots")))), 3)
	c.planIsEmpty(t)

	undo = c.edit(t, "version: 1.34", "version: 1.33")
	c.try(slipwayBin, "plan").fails(t, "there is no downgrade")
	undo()
}

func restore(t *testing.T, c *cluster) {
	token := c.kubectl(t, "create", "token", "default", "--duration=1h")
	c.slipway(t, "backup", "--out", "whole.backup")
	c.kubectl(t, "create", "configmap", "too-late")
	whole := c.read("whole.backup")
	c.write(t, "cut.backup", whole[:len(whole)-100])
	c.write(t, "other.yaml", strings.Replace(c.read("slipway.yaml"), "{name: years}", "{name: other}", 1))
	c.try(slipwayBin, "restore", "whole.backup", "--yes").fails(t, "is encrypted")
	c.try(slipwayBin, "restore", "cut.backup", "--identity=age.key", "--yes").fails(t, "is damaged")
	c.try(slipwayBin, "restore", "whole.backup", "--identity=age.key", "--yes", "-f", "other.yaml").fails(t, "another cluster")
	c.kubectl(t, "get", "configmap", "too-late")

	unprotect(t, c)
	c.slipway(t, "delete", "--yes")
	lacks(t, c.engine(t, "ps", "--all", "--format={{.Names}}")+c.engine(t, "volume", "ls"), "years-")
	c.edit(t, "version: 1.34", "version: 1.34, certificateLifetime: 2m")
	c.slipway(t, "restore", "whole.backup", "--identity=age.key", "--yes")

	c.try(kubectlBin, "get", "configmap", "too-late").fails(t, "NotFound")
	server := c.kubectl(t, "config", "view", "-o", "jsonpath={.clusters[0].cluster.server}")
	contains(t, c.kubectl(t, "--kubeconfig=/dev/null", "--insecure-skip-tls-verify", "--server="+server, "--token="+token, "auth", "whoami"), "system:serviceaccount:default:default")
	c.planIsEmpty(t)
}
