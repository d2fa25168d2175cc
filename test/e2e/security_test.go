//go:build e2e

package e2e

import (
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
)

// apiClient calls the API all along, with the CA that it read as it started and the token that it has now.
const apiClient = `
{apiVersion: v1, kind: ServiceAccount, metadata: {name: caller}}
---
{apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token, metadata: {name: robot, annotations: {kubernetes.io/service-account.name: caller}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: caller}
spec:
  replicas: 1
  selector: {matchLabels: {app: caller}}
  template:
    metadata: {labels: {app: caller}}
    spec:
      serviceAccountName: caller
      terminationGracePeriodSeconds: 1
      containers: [{name: main, image: "busybox:stable", command: [sh, -c, "cp /var/run/secrets/kubernetes.io/serviceaccount/ca.crt /tmp; exec sleep 1d"]}]
`

// asCaller asks who the pod is, with what it holds.
func (c *cluster) asCaller(t *testing.T) result {
	t.Helper()
	c.write(t, "caller.crt", c.kubectl(t, "exec", "deployment/caller", "--", "cat", "/tmp/ca.crt"))
	return c.withToken(t, c.callersToken(t), "--certificate-authority="+c.path("caller.crt"))
}

func (c *cluster) callersToken(t *testing.T) string {
	t.Helper()
	return c.kubectl(t, "exec", "deployment/caller", "--", "cat", "/var/run/secrets/kubernetes.io/serviceaccount/token")
}

func (c *cluster) withToken(t *testing.T, token, trust string) result {
	t.Helper()
	server := c.kubectl(t, "config", "view", "-o", "jsonpath={..server}")
	return c.try(kubectlBin, "--kubeconfig="+os.DevNull, "--server="+server, "--token="+token, trust, "auth", "whoami")
}

const unverified = "--insecure-skip-tls-verify"

// snapshot returns all that a new backup holds.
func (c *cluster) snapshot(t *testing.T, name string) string {
	t.Helper()
	c.slipway(t, "backup", "--out", name)
	return string(must(io.ReadAll(must(gzip.NewReader(strings.NewReader(c.read(name)))))))
}

// rotateCA makes the kubeconfig anew when a user would, and calls between then.
func (c *cluster) rotateCA(t *testing.T, between func()) {
	t.Helper()
	c.write(t, "old.kubeconfig", c.slipway(t, "kubeconfig", "--emergency"))
	contains(t, c.slipway(t, "rotate", "ca", "--yes", "--one-stage"), "Stage 1 of 3", "Deployment kube-system/coredns")
	c.write(t, "kubeconfig", c.slipway(t, "kubeconfig"))
	between()
	contains(t, c.slipway(t, "rotate", "ca", "--yes"), "Stage 3 of 3")
	c.try(kubectlBin, "--kubeconfig=old.kubeconfig", unverified, "get", "nodes").fails(t, "You must be logged in")
}

// sealKeys has the spec encrypt them, and returns the environment of a user who cannot open them.
func (c *cluster) sealKeys(t *testing.T, old string) (reader *cluster) {
	t.Helper()
	identity := must(age.GenerateX25519Identity())
	c.write(t, "age.txt", identity.String())
	c.edit(t, old, "stateKeys: {recipients: ["+identity.Recipient().String()+"]}, "+old)
	reader = new(*c)
	c.env = append(slices.Clone(c.env), "SLIPWAY_AGE_KEY_FILE="+c.path("age.txt"))
	return reader
}

func TestKeysRotateUnderLoad(t *testing.T) {
	c := newCluster(t, "keys", 33)
	c.extend(t, `
  security: {encryptSecrets: false}
  controlPlane: {count: 3}
  addons: [{name: app, manifests: [web.yaml, caller.yaml]}]
  pools: [{name: workers, count: 2}]
`)
	c.writeWebServer(t, 2)
	c.write(t, "caller.yaml", apiClient)
	c.apply(t)
	c.kubectl(t, "create", "secret", "generic", "early", "--from-literal=value="+marker)
	w := startWriter(t, c)
	var earlier []*writer
	noneFailed := func(t *testing.T) {
		t.Helper()
		for _, each := range append(earlier, w) {
			_, failures := each.counts()
			equal(t, "failed requests", fmt.Sprint(failures), "[]")
		}
	}
	step(t, "EncryptionLeavesNoPlainCopy", func(t *testing.T) {
		contains(t, c.snapshot(t, "plain.backup"), marker)
		c.edit(t, "encryptSecrets: false", "encryptSecrets: true")
		contains(t, c.apply(t), "only reads first", "encrypts with first", "every Secret")
		lacks(t, c.snapshot(t, "first.backup"), marker)
		for _, member := range []string{"1", "2", "3"} {
			c.on(t, "control-plane-"+member, "! grep -q "+marker+" /var/lib/etcd/member/snap/db")
		}
		noneFailed(t)
	})
	step(t, "TheEncryptionKeyRotatesWithTheCLIKilled", func(t *testing.T) {
		c.slipway(t, "rotate", "encryption", "--yes", "--one-stage")
		kill(t, c.background(t, "keys-control-plane-2: starting", "rotate", "encryption", "--yes"))
		contains(t, fmt.Sprint(c.status(t).Warnings), "the old encryption key is still trusted")
		c.slipway(t, "rotate", "encryption", "--yes")
		lacks(t, c.snapshot(t, "second.backup"), marker, "slipway-key-first", "keys/encryption/first")
		c.on(t, "control-plane-3", "! grep -q slipway-key-first /etc/kubernetes/pki/slipway-encryption.yaml")
		equal(t, "the Secret", c.kubectl(t, "get", "secret", "early", "-o", "go-template={{.data.value | base64decode}}"), marker)
		noneFailed(t)
	})
	step(t, "TheTokenKeyRotates", func(t *testing.T) {
		robot := func() string {
			return c.kubectl(t, "get", "secret", "robot", "-o", "go-template={{.data.token | base64decode}}")
		}
		old, pod := []string{c.callersToken(t), robot()}, c.kubectl(t, "get", "pods", "-l", "app=caller", "-o", "name")
		contains(t, c.slipway(t, "rotate", "service-account", "--yes"), "Secret default/robot")
		for _, token := range old {
			c.withToken(t, token, unverified).fails(t, "Unauthorized")
		}
		contains(t, c.asCaller(t).ok(t)+c.withToken(t, robot(), unverified).ok(t), "system:serviceaccount:default:caller")
		equal(t, "the pod", c.kubectl(t, "get", "pods", "-l", "app=caller", "-o", "name"), pod)
		noneFailed(t)
	})
	step(t, "TheCAsRotateWhileANodeIsAway", func(t *testing.T) {
		c.kubectl(t, "drain", c.node("workers-2"), "--ignore-daemonsets")
		away := c.powerCut(t, "workers-2")
		c.kubectl(t, "wait", "node/"+c.node("workers-2"), "--for=condition=Ready=Unknown", "--timeout=2m")
		c.on(t, "control-plane-1", "mkdir /root/old; cp /etc/kubernetes/pki/{etcd/peer.*,front-proxy-ca.crt} /root/old")
		c.rotateCA(t, func() {
			w.lostNothing(t)
			earlier, w = append(earlier, w), startWriter(t, c)
		})
		const askEtcd = "curl -sSk https://127.0.0.1:2379/version --cert %[1]s/peer.crt --key %[1]s/peer.key"
		c.on(t, "control-plane-1", fmt.Sprintf(askEtcd, "/etc/kubernetes/pki/etcd")+"\n! "+fmt.Sprintf(askEtcd, "/root/old"))
		lacks(t, c.kubectl(t, "-n", "kube-system", "get", "configmap", "extension-apiserver-authentication", "-o", "jsonpath={.data.requestheader-client-ca-file}"),
			c.on(t, "control-plane-1", "cat /root/old/front-proxy-ca.crt"))
		c.asCaller(t).ok(t)
		noneFailed(t)
		w.lostNothing(t)

		c.powerOn(t, away)
		c.awaitOn(t, "workers-2", "systemctl is-active kubelet")
		c.kubectl(t, "uncordon", c.node("workers-2"))
		contains(t, c.apply(t), "is from a CA that is no longer trusted")
		c.awaitReady(t, 5)
		c.await(t, 2*time.Minute, slipwayBin, "check")
		c.planIsEmpty(t)
	})
	step(t, "ABackupFromBeforeRestores", func(t *testing.T) {
		c.edit(t, "count: 3", "count: 1")
		contains(t, c.slipway(t, "restore", "first.backup", "--yes"), "pods that call the API", "Stage 3 of 3")
		c.write(t, "kubeconfig", c.slipway(t, "kubeconfig"))
		c.try(kubectlBin, "--kubeconfig=old.kubeconfig", unverified, "get", "nodes").fails(t, "You must be logged in")
		lacks(t, c.snapshot(t, "third.backup"), "slipway-key-first", "keys/encryption/first", "keys/ca/first")
		c.await(t, time.Minute, kubectlBin, "rollout", "status", "deployment/caller", "--timeout=1m")
		c.asCaller(t).ok(t)
		equal(t, "the Secret", c.kubectl(t, "get", "secret", "early", "-o", "go-template={{.data.value | base64decode}}"), marker)
		c.awaitReady(t, 3)
		c.await(t, 2*time.Minute, slipwayBin, "check")
		c.planIsEmpty(t)
	})
}

// isHardenedAndRotated takes a running cluster with one member through all that a security review asks for.
func isHardenedAndRotated(t *testing.T, c *cluster) {
	step(t, "Hardened", func(t *testing.T) {
		c.env = append(c.env, "SLIPWAY_USER=ana")
		c.extend(t, "  security: {profile: hardened}\n")
		reader := c.sealKeys(t, "profile:")
		reader.tryApply().fails(t, "SLIPWAY_AGE_KEY_FILE")
		c.apply(t, "--max-disruption=restart")
		lacks(t, c.read(filepath.Join("state", c.name, "keys.json")), "ca.key")
		reader.planIsEmpty(t)
		reader.awaitReady(t, len(c.status(t).Nodes))
		reader.try(slipwayBin, "kubeconfig").fails(t, "cannot open the cluster's keys")
		c.on(t, "control-plane-1", `grep -q '"username":"slipway:ana"' /var/log/kubernetes/audit.log
			test "$(curl -sk -o /dev/null -w '%{http_code}' https://127.0.0.1:6443/version)" = 401
			test -z "$(find /var/lib/kubelet/config.yaml /usr/local/lib/systemd/system/kubelet.service* /etc/cni/net.d -type f -perm /077)"`)
	})
	step(t, "AnAdministratorIsRevoked", func(t *testing.T) {
		made := c.try(slipwayBin, "kubeconfig", "--holder=bo", "--ttl=720h")
		c.write(t, "bo.kubeconfig", made.ok(t))
		contains(t, made.stderr, "can use it for 30 days")
		who := c.kubectl(t, "--kubeconfig=bo.kubeconfig", "auth", "whoami")
		contains(t, who, "admin:bo")
		lacks(t, who, "system:masters")
		c.kubectl(t, "--kubeconfig=bo.kubeconfig", "get", "secrets", "--all-namespaces")
		contains(t, c.slipway(t, "access", "list"), "\nbo ")
		c.slipway(t, "access", "revoke", "bo", "--yes")
		c.try(kubectlBin, "--kubeconfig=bo.kubeconfig", "get", "secrets").fails(t, "Forbidden")
	})
	step(t, "ARotationIsUndone", func(t *testing.T) {
		before := c.on(t, "workers-1", "cat /etc/kubernetes/pki/ca.crt")
		c.slipway(t, "rotate", "ca", "--yes", "--one-stage")
		c.slipway(t, "rotate", "ca", "--yes", "--one-stage")
		c.slipway(t, "rotate", "ca", "--yes", "--undo")
		equal(t, "the CA", c.on(t, "workers-1", "cat /etc/kubernetes/pki/ca.crt"), before)
		c.kubectl(t, "get", "nodes")
	})
	step(t, "Rotated", func(t *testing.T) {
		c.rotateCA(t, func() {})
		c.slipway(t, "rotate", "service-account", "--yes")
		c.slipway(t, "rotate", "encryption", "--yes")
		c.planIsEmpty(t)
		c.slipway(t, "check")
	})
}
