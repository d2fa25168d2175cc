package aws

import (
	"testing"

	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"slipway/internal/config/problem/problemtest"
	"slipway/internal/effect"
	"slipway/internal/sys/diff"
)

func (r *rig) willReplace(part, name, kind string, how cfntypes.Replacement) {
	cause := cfntypes.ResourceChangeDetail{Target: &cfntypes.ResourceTargetDefinition{Name: new("Path"), RequiresRecreation: cfntypes.RequiresRecreationAlways}}
	r.replacing = map[string][]cfntypes.Change{"slipway-dev-" + part: {{ResourceChange: &cfntypes.ResourceChange{
		LogicalResourceId: &name, ResourceType: &kind, Replacement: how, Details: []cfntypes.ResourceChangeDetail{cause}}}}}
}

func TestAReplacementIsNeverShownAsAnUpdate(t *testing.T) {
	const balancer = "AWS::ElasticLoadBalancingV2::LoadBalancer"
	r, changed := newRig(t), onAWS+"backup: {every: 0s}"
	r.apply(onAWS)
	for how, note := range map[cfntypes.Replacement]string{"True": " is replaced", "Conditional": " may be replaced"} {
		r.willReplace("control-plane", "Balancer", balancer, how)
		_, stacks := r.survey(changed)
		expect(t, stacks[0].Changes[1], effect.Effect{Op: diff.Tilde, Kind: effect.Resource, Type: balancer, Name: "Balancer", Replaces: true,
			What: "Balancer", Note: balancer + note, OneWay: true})
		expect(t, stacks[0].Destroys, "Balancer is made anew, and its address or its data goes")
	}
	r.apply(changed)
	expect(t, r.changes, []string{"update control-plane"})
}

func TestAReplacementThatThePlanLacksIsRefused(t *testing.T) {
	r := newRig(t)
	r.apply(onAWS)
	p, stacks := r.survey(onAWS + "backup: {every: 0s}")
	r.willReplace("control-plane", "APITargets", "AWS::ElasticLoadBalancingV2::TargetGroup", "True")
	problemtest.ExpectError(t, p.Deploy(t.Context(), stacks[0]), "the stack slipway-dev-control-plane would replace APITargets "+
		"(AWS::ElasticLoadBalancingV2::TargetGroup), which the plan could not know; it is unchanged, so plan and apply again")
	expect(t, r.changes, nil)
}

func TestANamedResourceCannotBeReplaced(t *testing.T) {
	r := newRig(t)
	r.apply(onAWS)
	r.willReplace("control-plane", "Role", "AWS::IAM::Role", "True")
	p, needs := r.open(onAWS + "backup: {every: 0s}")
	_, err := p.Survey(t.Context(), needs)
	problemtest.ExpectError(t, err, "the stack slipway-dev-control-plane would have to replace Role to change its Path, which CloudFormation cannot do; "+createAnew)
}
