package aws

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"slipway/internal/config/problem/problemtest"
	"slipway/internal/effect"
	"slipway/internal/node/revision"
	"slipway/internal/provider"
	"slipway/internal/sys/diff"
)

func TestANewClusterIsPlannedWithoutAWriteAndThenConverges(t *testing.T) {
	r, fields := newRig(t), onAWS+"pools: [{name: a}, {name: k, karpenter: true}]"
	p, stacks := r.survey(fields)
	expect(t, summary(stacks), []string{"+network", "+control-plane", "+pool-a", "+pool-k"})
	expect(t, []string{stacks[1].Pool, stacks[2].Pool, p.Endpoint(), string(r.memory)}, []string{"", "a", "", ""})
	expect(t, r.changes, nil)

	r.apply(fields)
	expect(t, r.changes, []string{"create network", "create control-plane", "create pool-a", "suspend pool-a", "create pool-k", "create etcd-1", "create control-plane-1"})
	r.newest = "ami-00000002"
	r.expectNoChanges(fields)

	p, _ = r.open(fields)
	site, err := p.Site()
	must(t, err)
	expect(t, site, provider.Site{ControlPlane: []string{"id-Member1Address"}, Names: []string{"api.elb.test"}, LoginKey: site.LoginKey, Roles: map[string]string{}})
	expect(t, p.Endpoint(), "api.elb.test:443")
	p, _ = r.open(onAWS + "controlPlane: {endpoint: {name: api.example.com}}")
	expect(t, p.Endpoint(), "api.example.com:443")
}

func TestAGroupKeepsItsSizeWhenItsLimitChanges(t *testing.T) {
	r := newRig(t)
	r.apply(onAWS + "pools: [{name: a, min: 1, max: 4}]")
	r.groups["slipway-dev-pool-a"].Desired = 3
	_, stacks := r.survey(onAWS + "pools: [{name: a, min: 1, max: 5}]")
	grows := effect.OnResource(diff.Tilde, "AWS::AutoScaling::AutoScalingGroup", "Group")
	grows.Diff = []string{`-   MaxSize: "4"`, `+   MaxSize: "5"`}
	expect(t, stacks, []provider.Stack{{Name: "slipway-dev-pool-a", Pool: "a", Op: diff.Tilde, Changes: []effect.Effect{grows}}})
	capacity, err := r.apply(onAWS+"pools: [{name: a, min: 1, max: 5}]").Capacity(t.Context(), "a")
	must(t, err)
	expect(t, capacity, 3)

	_, stacks = r.survey(onAWS)
	expect(t, summary(stacks), []string{"~control-plane", "-pool-a"})
	expect(t, stacks[1].Changes[0], effect.OnResource(diff.Minus, "AWS::AutoScaling::AutoScalingGroup", "Group").Final())
}

func TestAGroupThatIsClosedOrRevertedShowsInTheNextPlan(t *testing.T) {
	const first, second = onAWS + "pools: [{name: a, min: 1, max: 4}]", onAWS + "pools: [{name: a, min: 1, max: 4, diskGiB: 99}]"
	r := newRig(t)
	problemtest.ExpectError(t, r.apply(first).Revert(t.Context(), "a"), "the earlier template of slipway-dev-pool-a is not known")
	must(t, r.apply(second).Revert(t.Context(), "a"))
	p, stacks := r.survey(first)
	expect(t, len(stacks), 0)

	must(t, p.Close(t.Context(), "a"))
	_, stacks = r.survey(first)
	expect(t, stacks[0].Changes[0].Note, "has 1 to 1 nodes, and gets 1 to 4")
}

func TestTagsReachEveryStack(t *testing.T) {
	r, fields := newRig(t), "provider: {aws: {region: eu-west-1, tags: {team: données}}}\n  pools: [{name: a}]"
	r.apply(onAWS + "pools: [{name: a}]")
	r.apply(fields)
	expect(t, r.changes, []string{"update network", "update control-plane", "update control-plane-1", "update etcd-1", "update pool-a"})
	r.expectNoChanges(fields)
}

func TestAFailedStackNamesItsFirstFailureAndIsMadeAnew(t *testing.T) {
	r := newRig(t)
	r.failures["slipway-dev-network"] = []string{"The maximum number of addresses has been reached."}
	_, err := r.tryApply(onAWS)
	problemtest.ExpectError(t, err, "the stack slipway-dev-network is ROLLBACK_COMPLETE: Culprit (AWS::Some::Thing): "+
		"The maximum number of addresses has been reached; mend that, and run the command again")
	r.apply("provider: {aws: {region: eu-west-1, network: {topology: public}}}") // Nothing stands, so anything may change.
	expect(t, r.changes[:2], []string{"delete network", "create network"})
}

func TestEachStuckStateHasAWayOut(t *testing.T) {
	const name = "slipway-dev-pool-a"
	for _, c := range []struct {
		status   types.StackStatus
		failures []string
		changes  []string
		err      string
	}{
		{status: "UPDATE_IN_PROGRESS", changes: []string{"update pool-a"}},
		{status: "UPDATE_ROLLBACK_COMPLETE", changes: []string{"update pool-a"}},
		{status: "UPDATE_ROLLBACK_FAILED", changes: []string{"roll back pool-a", "update pool-a"}},
		{status: "ROLLBACK_FAILED", changes: []string{"delete pool-a", "create pool-a", "suspend pool-a"}},
		{status: "DELETE_FAILED", changes: []string{"delete pool-a", "create pool-a", "suspend pool-a"}},
		{status: "REVIEW_IN_PROGRESS", changes: []string{"delete pool-a", "create pool-a", "suspend pool-a"}},
		{"UPDATE_ROLLBACK_FAILED", []string{"It is gone"}, []string{"roll back pool-a"}, "the stack " + name + " is UPDATE_ROLLBACK_FAILED: Culprit (AWS::Some::Thing): It is gone; " +
			"mend that, and run the command again, or skip the resource with aws cloudformation continue-update-rollback --stack-name " + name + " --resources-to-skip"},
		{"CREATE_COMPLETE", []string{"Invalid IAM Instance Profile name"}, []string{"update pool-a", "update pool-a"}, ""},
	} {
		t.Run(string(c.status), func(t *testing.T) {
			iamPause = 0
			r := newRig(t)
			r.apply(onEKS + "pools: [{name: a}]")
			r.stacks[name].StackStatus, r.failures[name] = c.status, c.failures
			_, err := r.tryApply(onEKS + "pools: [{name: a, count: 2}]")
			problemtest.ExpectError(t, err, c.err)
			expect(t, r.changes, c.changes)
		})
	}
}

func TestOutputsThatAnInterruptionLostAreRecorded(t *testing.T) {
	r, fields := newRig(t), onEKS+"pools: [{name: a}]"
	r.apply(fields)
	r.memory = nil
	r.apply(fields)
	expect(t, r.changes, nil)
	p, _ := r.open(fields)
	expect(t, p.Endpoint(), "api.eks.test:443")
}

func TestAnotherClustersStacksAreLeftAlone(t *testing.T) {
	r := newRig(t)
	r.apply(onAWS + "pools: [{name: a}]")
	r.memory = nil
	p, needs := r.open(onAWS)
	p.about.UID = "another"
	_, err := p.Survey(t.Context(), needs)
	problemtest.ExpectError(t, err, "the stack slipway-dev-network in eu-west-1 was made with another state; "+provider.StateIsMissing)
	_, names := r.list(p)
	must(t, p.Teardown(t.Context()))
	expect(t, append(names, r.changes...), nil)
}

func TestALargeTemplateGoesThroughS3(t *testing.T) {
	r := newRig(t)
	fields := fmt.Sprintf("%spools: [{name: a, iam: {statements: [{Effect: Deny, Action: '*', Resource: %s}]}}]", onEKS, strings.Repeat("x", 51200))
	r.apply(fields)
	body := r.stacks["slipway-dev-pool-a"].body
	expect(t, r.s3.Get("dev/templates/slipway-dev-pool-a-"+revision.Hash(body)+".json"), body)
	r.expectNoChanges(fields)
}

func TestEKS(t *testing.T) {
	const mapped = "authentication: {aws: {identityMappings: [{arn: 'arn:aws:iam::111122223333:role/sso/Operator', username: op}]}}\n  "
	r, fields := newRig(t), onEKS+mapped+"pools: [{name: a, min: 1, max: 2}]"
	p := r.apply(fields)
	expect(t, r.changes, []string{"create network", "create control-plane", "create access", "create pool-a", "suspend pool-a"})
	expect(t, r.warnings, []string{"EKS's standard support of 1.34 ended on 2026-12-02, so the control plane costs six times as much; upgrade to a newer minor",
		"arn:aws:iam::111122223333:role/Operator creates the cluster, so EKS makes it an administrator under a name of its own; its mapping has no effect"})
	expect(t, strings.Contains(r.stacks["slipway-dev-access"].body, "AccessEntry"), false)
	ca, err := p.CA()
	must(t, err)
	expect(t, string(ca), "the CA")
	userData, err := base64.StdEncoding.DecodeString(regexp.MustCompile(`"UserData": "(.*)"`).FindStringSubmatch(r.stacks["slipway-dev-pool-a"].body)[1])
	must(t, err)
	expect(t, strings.Contains(string(userData), "apiServerEndpoint: https://api.eks.test\n    certificateAuthority: dGhlIENB\n"), true)
	r.expectNoChanges(fields)

	r.newest = "ami-00000002"
	_, stacks := r.survey(fields + "\n  kubernetes: {version: '1.35'}")
	expect(t, summary(stacks), []string{"~control-plane", "~pool-a"})
	expect(t, stacks[0].Changes[0].OneWay, true)
	expect(t, stacks[1].Changes[0].Diff, []string{"-     ImageId: ami-00000001", "+     ImageId: ami-00000002"})
	r.expectRefusal(fields+"\n  kubernetes: {version: '1.36'}", "spec.kubernetes.version: EKS runs 1.34, and only goes up one minor at a time; use 1.34 or 1.35")
	r.expectRefusal(onEKS+"pools: [{name: a, karpenter: true}]",
		"spec.pools[0].karpenter: would end the group's nodes without a drain; apply count: 0 first, or give the new pool another name")
}
