//go:build e2e

package e2e

import (
	"encoding/json"
	"path/filepath"
	"testing"
	"time"

	"slipway/test/awsbed"
)

// schemaDir holds other projects' published CRDs.
var schemaDir = filepath.Join(root, "out", "schemas")

// installKarpenter adds a pool, and then only the CRDs.
func (c cloudCluster) installKarpenter(t *testing.T) {
	t.Helper()
	c.edit(t, "# karpenter", `- {name: elastic, karpenter: true, max: 3, taints: ["elastic=true:NoSchedule"], node: {snippets: [monitoring]}}`)
	applied := c.tryApply()
	applied.ok(t)
	contains(t, applied.stderr, "pool elastic gets no nodes, since the cluster lacks Karpenter's CRDs")
	c.edit(t, "# addon", "- {name: karpenter, manifests: ["+filepath.Join(schemaDir, "karpenter")+"]}")
	contains(t, c.apply(t), "+ EC2NodeClass elastic", "+ NodePool elastic")
}

func karpenterOnEC2(t *testing.T, c cloudCluster) {
	c.installKarpenter(t)
	var class struct {
		Spec struct {
			UserData, InstanceProfile  string
			Tags                       map[string]string
			AMISelectorTerms           []struct{ ID string }
			SecurityGroupSelectorTerms []struct{ Tags map[string]string }
		}
	}
	check(t, json.Unmarshal([]byte(c.kubectl(t, "get", "ec2nodeclass", "elastic", "-o", "json")), &class))
	instance, err := c.bed.Run(awsbed.Launch{Image: class.Spec.AMISelectorTerms[0].ID, Profile: class.Spec.InstanceProfile,
		Tags: class.Spec.Tags, GroupTags: class.Spec.SecurityGroupSelectorTerms[0].Tags, UserData: []byte(class.Spec.UserData)})
	check(t, err)
	c.awaitReady(t, 3)
	instance.HTTPTokens = c.kubectl(t, "get", "ec2nodeclass", "elastic", "-o", "jsonpath={.spec.metadataOptions.httpTokens}")
	c.isMonitored(t, instance)
	contains(t, c.kubectl(t, "get", "node", instance.ID, "-o", "jsonpath={.spec.taints[*].key}"), "elastic", "karpenter.sh/unregistered")

	versions := func() string {
		return c.kubectl(t, "get", "ec2nodeclass,nodepool", "-o", "jsonpath={..resourceVersion}")
	}
	before := versions()
	c.rotateSecret(t)
	contains(t, c.apply(t), "secret changed", "none is replaced")
	equal(t, "the token", c.inside(t, instance, "cat /etc/monitor/token"), marker+"-two")
	equal(t, "Karpenter's objects", versions(), before)

	c.edit(t, "- {name: elastic", "# {name: elastic")
	contains(t, c.apply(t), "- NodePool elastic", "- node "+instance.ID)
	c.await(t, 10*time.Second, "sh", "-c", `test -z "$("$0" get nodepools,ec2nodeclasses -o name)"`, kubectlBin)
	equal(t, "instances", len(c.bed.Instances("elastic")), 0)
}
