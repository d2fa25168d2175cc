//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"slipway/internal/backup"
	"slipway/internal/node/revision"
)

// startBucket returns the endpoint of a store with the bucket backups, at the cluster's gateway.
func startBucket(t *testing.T, c *cluster) string {
	t.Helper()
	port := freePort(t)
	daemon(t, c.path("moto.log"), nil, filepath.Join(root, "out", "conda", "moto", "bin", "python"), "-B", "-m", "moto.server", "-H", "127.0.0.1", "-p", port)
	endpoint := &url.URL{Scheme: "http", Host: "127.0.0.1:" + port}
	eventually(t, time.Minute, func() error {
		answer, err := http.DefaultClient.Do(must(http.NewRequestWithContext(t.Context(), http.MethodPut, endpoint.String()+"/backups", nil)))
		if err == nil {
			answer.Body.Close()
		}
		return err
	})
	return "http://" + serve(t, c.gateway, httputil.NewSingleHostReverseProxy(endpoint))
}

func TestAllIsLostAndComesBack(t *testing.T) {
	b, controlPlane, worker := newProd(t, 41, 1)
	c := b.cluster
	c.env = append(c.env, "BACKUP_LOGIN=AKIAEXAMPLE:"+marker)
	c.extend(t, "  security: {encryptSecrets: false}\n")
	endpoint := startBucket(t, c)
	created := c.tryApply()
	created.ok(t)
	c.write(t, "kubeconfig", c.slipway(t, "kubeconfig"))
	volume := c.kept(t)

	step(t, "ABackupIsThereUnasked", func(t *testing.T) {
		contains(t, created.stderr, "slipway backup key --name prod > prod-backup.key")
		contains(t, strings.Join(c.awaitBackup(t, time.Time{}, 2).Places, " "), "prod-control-plane-1:/var/backups/slipway", "prod-workers-1:/var/backups/slipway/copies")
		c.kubectl(t, "create", "secret", "generic", "early", "--from-literal=value="+marker)
		c.extend(t, "  backup: {to: s3://backups/prod, endpoint: '"+endpoint+"', credentials: {env: BACKUP_LOGIN}}\n")
		changed := c.tryApply()
		changed.ok(t)
		lacks(t, changed.all(), "slipway backup key", marker)
		c.awaitBackup(t, time.Time{}, 3)
		contains(t, c.follow(t, "Before the worst day", 1), "is sound: Kubernetes 1.", "can be read")
		equal(t, "what the check has left", b.inside(t, controlPlane[0], "pgrep --count --exact 'etcd|kube-apiserver'; ls /var/lib/slipway | grep -x sandbox || true"), "2")
		c.slipway(t, "status", "--exit-code")
	})
	step(t, "AColleagueNeedsOnlyTheStateAndAKey", func(t *testing.T) {
		lacks(t, c.try("sh", "-c", "cat state/prod/*.json; zcat state/prod/inputs/*").ok(t), c.dir)
		colleague := &cluster{name: c.name, dir: t.TempDir(), state: c.state}
		colleague.env = []string{"HOME=" + colleague.dir, "XDG_CONFIG_HOME=", "SLIPWAY_HOME=" + c.state}
		unasked := colleague.slipway(t, "status", "--name", "prod")
		contains(t, unasked, "is unknown, as no control-plane node can be reached", "there is no SSH key to log in with")
		lacks(t, unasked, "down", "false")
		colleague.write(t, ".ssh/id_ed25519", c.read("key"))
		colleague.write(t, ".ssh/known_hosts", c.read("known_hosts"))
		colleague.awaitReady(t, 2)
	})

	w := startWriter(t, c)
	w.getsThrough(t)
	w.stop()
	isRevoked := func(t *testing.T) {
		t.Helper()
		c.try(kubectlBin, "--kubeconfig=bo.kubeconfig", "get", "secrets").fails(t, "Forbidden")
	}
	step(t, "NoBackupShowsASecret", func(t *testing.T) {
		c.write(t, "bo.kubeconfig", c.slipway(t, "kubeconfig", "--holder=bo"))
		c.slipway(t, "backup", "--out", "with-bo.backup")
		revoked := time.Now().Add(time.Second)
		time.Sleep(time.Until(revoked)) // A name has its time in seconds.
		c.slipway(t, "access", "revoke", "bo", "--yes")
		newest := c.awaitBackup(t, revoked, 3)
		bucket := must(backup.OpenBucket(t.Context(), "prod", revision.Bucket{Address: "s3://backups/prod", Region: "us-east-1", Endpoint: endpoint}, []byte("AKIAEXAMPLE:secret")))
		inBucket, _, err := bucket.Read(t.Context(), newest.Name)
		check(t, err)
		c.write(t, "from-bucket", string(inBucket))
		const unpack = `for file in $(find %s -type f); do zcat -f "$file"; done`
		for _, content := range []string{b.inside(t, controlPlane[0], fmt.Sprintf(unpack, "/var/backups/slipway")),
			b.inside(t, worker, fmt.Sprintf(unpack, "/var/backups/slipway")), c.try("zcat", "-f", "from-bucket").ok(t)} {
			contains(t, content[:min(len(content), 30)], "age-encryption.org/v1")
			lacks(t, content, marker, "ca.key")
		}
		contains(t, c.try("zcat", "with-bo.backup").ok(t), marker, "ca.key")
	})
	isBack := func(t *testing.T) {
		t.Helper()
		w.lostNothing(t)
		isRevoked(t)
		equal(t, "the volume", c.kept(t), volume)
		equal(t, "nodes", c.kubectl(t, "get", "nodes", "-o", "name"), "node/prod-control-plane-2\nnode/prod-workers-1")
		c.planIsEmpty(t)
	}
	step(t, "TheControlPlaneAndTheStateAreLost", func(t *testing.T) {
		b.lose(t, controlPlane[0])
		check(t, os.RemoveAll(c.state))
		next := b.add(t, 12)
		c.edit(t, controlPlane[0], next)
		controlPlane[0] = next
		lacks(t, c.follow(t, "The state is lost or old", 1), "slipway backup key")
		isBack(t)
	})
	var restored time.Time
	step(t, "AFileRestoresAgainAndAgainWithNoSpecAtHand", func(t *testing.T) {
		c.kubectl(t, "create", "configmap", "too-late")
		c.slipway(t, "restore", "with-bo.backup", "--yes")
		c.try(kubectlBin, "get", "configmap", "too-late").fails(t, "NotFound")
		// These take the store past the revisions that the same restore would start from.
		for i := range 20 {
			c.kubectl(t, "create", "service", "clusterip", fmt.Sprint("late-", i), "--tcp=80")
		}
		elsewhere := &cluster{name: c.name, dir: t.TempDir(), env: c.env}
		restored = time.Now()
		elsewhere.slipway(t, "restore", c.path("with-bo.backup"), "--yes")
		proxy := c.kubectl(t, "-n", "kube-system", "get", "pods", "-l", "k8s-app=kube-proxy", "--field-selector=spec.nodeName=prod-workers-1", "-o", "name")
		rules := c.kubectl(t, "-n", "kube-system", "exec", proxy, "--", "nft", "list", "ruleset")
		contains(t, rules, "default/web")
		lacks(t, rules, "default/late-")
		isBack(t)
	})
	step(t, "EveryHostIsLostAndOnlyTheBucketIsLeft", func(t *testing.T) {
		c.awaitBackup(t, restored, 3)
		b.lose(t, controlPlane[0])
		b.lose(t, worker)
		check(t, os.RemoveAll(c.state))
		next := b.add(t, 22)
		c.edit(t, controlPlane[0], b.add(t, 13))
		c.edit(t, worker, next)
		worker = next
		c.follow(t, "The state is lost or old", 1)
		contains(t, c.follow(t, "The quorum is lost", 2), "the data of claim default/data-keeper-0")
		w.lostNothing(t)
		isRevoked(t)
		equal(t, "the volume is the lost one", c.kept(t) == volume, false)
		c.awaitReady(t, 2)
		c.planIsEmpty(t)
	})
	step(t, "DeleteLeavesOneBackupAndNoneOnAHost", func(t *testing.T) {
		contains(t, c.try(slipwayBin, "delete", "--yes").all(), "its last snapshot stays at "+c.path("state", "prod", "snapshots"))
		equal(t, "backups on the worker", b.inside(t, worker, "ls -A /var/backups/slipway 2>/dev/null || true"), "")
		c.hasOnlyALastBackup(t)
	})
}
