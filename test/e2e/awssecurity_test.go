//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/kms"

	"slipway/test/awsbed"
)

func TestKeysOnEC2(t *testing.T) {
	c := newCloudCluster(t, "aws", "sealed", awsbed.Options{Network: 7})
	key := must(kms.NewFromConfig(c.bed.RootConfig()).CreateKey(t.Context(), &kms.CreateKeyInput{})).KeyMetadata.Arn
	c.extend(t, "  security: {profile: hardened, stateKeys: {kmsKey: '"+*key+"'}}\n  pools: [{name: workers, min: 1, max: 2}]\n")
	c.write(t, "token.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: token, namespace: kube-system}, stringData: {token: first}}")
	c.extend(t, "  addons: [{name: token, manifests: [token.yaml]}]\n")
	c.slipway(t, "images", "mirror")
	c.apply(t)
	step(t, "AReaderPlansAndChangesNothing", func(t *testing.T) {
		stored, _, err := c.bootStoreAs(must(c.bed.RootConfig().Credentials.Retrieve(t.Context()))).Read(t.Context(), "keys.json")
		check(t, err)
		lacks(t, string(stored), "ca.key")
		defer c.bed.Deny("kms:Decrypt")()
		c.planIsEmpty(t)
		c.awaitReady(t, 2)
		c.tryOn("control-plane-1", "true").fails(t, "this login may only read")
		back := c.editFile(t, "token.yaml", "first", "second")
		contains(t, c.slipway(t, "plan"), "secret changed")
		back()
		back = c.edit(t, "max: 2}", "max: 2, node: {files: [{path: /etc/token, from: {secret: {name: token, key: token}}}]}}")
		c.try(slipwayBin, "plan").fails(t, "you get no Secret's value")
		back()
		undo := c.edit(t, "max: 2}", "max: 2, labels: {tier: web}}")
		defer undo()
		contains(t, c.slipway(t, "plan"), "+ label tier=web")
		c.tryApply().fails(t, "AWS denied kms:Decrypt")
	})
	step(t, "TheSSHKeyRotates", func(t *testing.T) {
		worker := c.bed.Instances("workers")[0]
		const logins = "grep -v slipway-reader /root/.ssh/authorized_keys | grep -o 'ssh-ed25519 [^ ]*'"
		readers := strings.Replace(logins, "-v ", "", 1)
		old, oldReader := c.inside(t, worker, logins), c.inside(t, worker, readers)
		c.slipway(t, "rotate", "ssh", "--yes")
		lacks(t, c.inside(t, worker, logins), old)
		lacks(t, c.inside(t, worker, readers), oldReader)
		c.on(t, worker.ID, "true")
		defer c.bed.Deny("kms:Decrypt")()
		c.planIsEmpty(t)
	})
	step(t, "AnInstanceJoinsInTheMiddleOfARotation", func(t *testing.T) {
		c.rotateCA(t, func() { check(t, c.bed.SetCapacity("workers", 2)) })
		c.awaitReady(t, 3)
		c.slipway(t, "check")
		c.planIsEmpty(t)
		c.nodesWereDeniedNothing(t)
		equal(t, "what the operator's policy lacks", fmt.Sprint(c.bed.NotGrantedBy(operatorPolicies...)), "[]")
	})
}
