//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/kms"

	"slipway/test/awsbed"
)

func TestKeysOnEC2(t *testing.T) {
	c := newCloudCluster(t, "aws", "sealed", awsbed.Options{Network: 7})
	key := must(kms.NewFromConfig(c.bed.RootConfig()).CreateKey(t.Context(), &kms.CreateKeyInput{})).KeyMetadata.Arn
	c.extend(t, "  security: {profile: hardened, stateKeys: {kmsKey: '"+*key+"'}}\n  pools: [{name: workers, min: 1, max: 2}]\n")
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
		undo := c.edit(t, "max: 2}", "max: 2, labels: {tier: web}}")
		defer undo()
		contains(t, c.slipway(t, "plan"), "+ label tier=web")
		c.tryApply().fails(t, "AWS denied kms:Decrypt")
	})
	step(t, "TheSSHKeyRotates", func(t *testing.T) {
		worker := c.bed.Instances("workers")[0]
		const logins = "grep -v slipway-reader /root/.ssh/authorized_keys | grep -o 'ssh-ed25519 [^ ]*'"
		old := c.inside(t, worker, logins)
		c.slipway(t, "rotate", "ssh", "--yes")
		lacks(t, c.inside(t, worker, logins), old)
		c.on(t, worker.ID, "true")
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
