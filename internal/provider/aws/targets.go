package aws

import (
	"context"
	"fmt"
	"slices"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"slipway/internal/aws/awsapi"
	"slipway/internal/node/revision"
)

// retarget moves the members from the old target groups to the spec's. No group does it for them.
func (p *Provider) retarget(ctx context.Context, old []string) error {
	wanted := p.pool(revision.ControlPlanePool).TargetGroupARNs
	if listOf(old) == listOf(wanted) {
		return nil
	}
	list, err := p.instances(ctx)
	for _, member := range where(list, func(i instance) bool { return i.isMember() && i.Running }) {
		if err := p.setTargets(ctx, member, wanted, old); err != nil {
			return err
		}
	}
	return err
}

func (p *Provider) setTargets(ctx context.Context, member instance, wanted, old []string) error {
	targets := []types.TargetDescription{{Id: &member.id}}
	for _, group := range wanted {
		if _, err := p.api.register(ctx, &elb.RegisterTargetsInput{TargetGroupArn: &group, Targets: targets}); err != nil {
			return fmt.Errorf("%s cannot join %s: %w", member.Name, group, err)
		}
	}
	for _, group := range old {
		if slices.Contains(wanted, group) {
			continue
		}
		if _, err := p.api.deregister(ctx, &elb.DeregisterTargetsInput{TargetGroupArn: &group, Targets: targets}); err != nil &&
			!awsapi.HasCode(err, "TargetGroupNotFound", "InvalidTarget") {
			return fmt.Errorf("%s cannot leave %s: %w", member.Name, group, err)
		}
	}
	return nil
}
