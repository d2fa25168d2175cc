//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/mail"
	"path/filepath"
	"testing"
	"time"

	"slipway/test/awsbed"
)

func TestPrivateClusterOnEKS(t *testing.T) {
	const developer = "arn:aws:iam::" + awsbed.Account + ":role/team/Developer"
	c := newCloudCluster(t, "eks", "hosted", awsbed.Options{Network: 3})
	c.extend(t, `
  autoscaler: {enabled: true, registry: `+privateRegistry+`}
  authentication: {aws: {identityMappings: []}}
  addons:
    # addon
  pools:
    - name: workers
      labels: {tier: web}
      node:
        snippets: [monitoring]
        kubelet: {maxPods: 33}
        files:
          - {path: /etc/default/kubelet, content: KUBELET_EXTRA_ARGS=--v=3}
          - {path: /etc/containerd/conf.d/pulls.toml, content: "version = 3\n[plugins.'io.containerd.cri.v1.images']\nmax_concurrent_downloads = 7"}
    # pool
    # karpenter
`)
	c.writeMonitoring(t)
	step(t, "ANodeBootsFromItsUserData", func(t *testing.T) {
		c.slipway(t, "images", "mirror")
		c.apply(t)
		c.awaitReady(t, 1)
		worker := c.bed.Instances("workers")[0]
		c.isMonitored(t, worker)
		equal(t, "the Node", c.kubectl(t, "get", "nodes", "-l", "tier=web", "-o", "jsonpath={..capacity.pods}"), "33")
		contains(t, c.inside(t, worker, "pgrep -a kubelet; containerd config dump"), "--v=3", "max_concurrent_downloads = 7")
		c.kubectl(t, "apply", "-f", filepath.Join(schemaDir, "nodeadm"))
		c.kubectl(t, "wait", "crd/nodeconfigs.node.eks.aws", "--for=condition=Established")
		c.feed(nodeConfigIn(t, worker.UserData)+"metadata: {name: check}\n", kubectlBin, "create", "--dry-run=server", "--validate=strict", "-f", "-").ok(t)
		c.planIsEmpty(t)
	})
	step(t, "AChangeIsMadeInPlaceOrReverted", func(t *testing.T) {
		c.changesInPlace(t, c.bed.Instances("workers")[0], "The cluster needs a look") // The bed has no DNS, so that check fails.
	})
	step(t, "CheckTriesPods", func(t *testing.T) {
		// The bed has no kube-proxy and no CoreDNS.
		var report checkReport
		check(t, json.Unmarshal([]byte(c.slipway(t, "check", "-o", "json", "--skip-check", "dns,service,pod-network,deployment")), &report))
		report.demand(t, "passed", "", "secrets")
		report.demand(t, "passed", c.status(t).Nodes[0].Name, "new-pod", "logs", "exec")
	})
	step(t, "MappingsComeAndGo", func(t *testing.T) {
		session := c.bed.EnvOf(c.bed.RoleCredentials("Developer", "ana"))
		whoami := func() result { return c.try("env", append(session, kubectlBin, "auth", "whoami")...) }
		whoami().fails(t, "Unauthorized")
		for _, mode := range []string{"AccessEntries", "EKSConfigMap"} {
			undo := c.edit(t, "identityMappings: []", fmt.Sprintf(`backendMode: %s, identityMappings: [{arn: %q, username: "%[1]s:{{SessionName}}", groups: [dev]}]`, mode, developer))
			c.apply(t)
			contains(t, whoami().ok(t), mode+":ana", "dev")
			undo()
			c.apply(t)
			// Tokens signed in the same second are equal, and the API server caches one that it accepted.
			time.Sleep(time.Second)
			whoami().fails(t, "Unauthorized")
		}
	})
	step(t, "TheAutoscalerComesAndGoes", func(t *testing.T) {
		c.autoscalerComesAndGoes(t, privateRegistry, "- {name: batch, min: 0, max: 2}")
		c.isMonitored(t, c.bed.Instances("workers")[0])
	})
	step(t, "PoolsAreResizedAndRemoved", func(t *testing.T) {
		c.edit(t, "min: 0, max: 2", "min: 1, max: 2")
		c.apply(t)
		c.awaitReady(t, 2)
		c.edit(t, "- {name: batch", "# {name: batch")
		contains(t, c.apply(t), "drain, remove")
		c.awaitReady(t, 1)
		record, _ := c.bed.EKS(c.name)
		equal(t, "access entries", len(record.Entries), 1)
		c.installKarpenter(t)
		c.planIsEmpty(t)
	})
	step(t, "StopSaysWhatItCosts", func(t *testing.T) {
		c.nodesWereDeniedNothing(t)
		stopped, _ := c.stopsAndGoes(t)
		contains(t, stopped, "disks are lost", "still costs money")
		record, _ := c.bed.EKS(c.name)
		for _, access := range record.AccessHistory {
			equal(t, "the API was private only", access.Private && !access.Public, true)
		}
	})
}

func TestAutoscalerFromUpstreamOnEKS(t *testing.T) {
	c := newCloudCluster(t, "eks", "empty", awsbed.Options{Network: 4, RecordsOnly: true})
	c.extend(t, `
  autoscaler: {enabled: true, registry: registry.k8s.io/}
  pools:
    - {name: idle, count: 0}
    # pool
`)
	c.edit(t, `"1.34"`, `"1.33"`)
	c.apply(t)
	c.autoscalerIs(t, "registry.k8s.io/autoscaling/cluster-autoscaler:v1.33.6")
	c.edit(t, `"1.33"`, `"1.34"`)
	contains(t, c.apply(t), "one-way")
	record, _ := c.bed.EKS(c.name)
	equal(t, "the version", record.Version, "1.34")
	c.autoscalerComesAndGoes(t, "registry.k8s.io", "- {name: batch, max: 2}")
	c.stopsAndGoes(t)
}

func nodeConfigIn(t *testing.T, userData []byte) string {
	t.Helper()
	message := must(mail.ReadMessage(bytes.NewReader(userData)))
	_, parameters, err := mime.ParseMediaType(message.Header.Get("Content-Type"))
	check(t, err)
	for parts := multipart.NewReader(message.Body, parameters["boundary"]); ; {
		part, err := parts.NextPart()
		check(t, err)
		if kind, _, _ := mime.ParseMediaType(part.Header.Get("Content-Type")); kind == "application/node.eks.aws" {
			return string(must(io.ReadAll(part)))
		}
	}
}
