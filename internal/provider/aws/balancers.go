package aws

import (
	"context"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

const mostTagged = 20 // Resources in one call for tags.

func (p *Provider) sweepClassic(ctx context.Context, vpc string) error {
	input := &classic.DescribeLoadBalancersInput{}
	names, err := all(ctx, p.api.classicBalancers, input, &input.Marker, func(page *classic.DescribeLoadBalancersOutput) (names []string, next *string) {
		for _, balancer := range page.LoadBalancerDescriptions {
			if sdk.ToString(balancer.VPCId) == vpc {
				names = append(names, *balancer.LoadBalancerName)
			}
		}
		return names, page.NextMarker
	})
	for batch := range slices.Chunk(names, mostTagged) {
		out, err := p.api.classicTags(ctx, &classic.DescribeTagsInput{LoadBalancerNames: batch})
		if err != nil {
			return err
		}
		for _, tagged := range out.TagDescriptions {
			for _, tag := range tagged.Tags {
				if !p.isOwnerTag(tag.Key, tag.Value) {
					continue
				}
				p.about.Progress("deleting the load balancer " + *tagged.LoadBalancerName)
				if _, err := p.api.deleteClassic(ctx, &classic.DeleteLoadBalancerInput{LoadBalancerName: tagged.LoadBalancerName}); err != nil {
					return err
				}
			}
		}
	}
	return err
}

func (p *Provider) sweepBalancers(ctx context.Context, vpc string) error {
	input := &elb.DescribeLoadBalancersInput{}
	arns, err := all(ctx, p.api.balancers, input, &input.Marker, func(page *elb.DescribeLoadBalancersOutput) (arns []string, next *string) {
		for _, balancer := range page.LoadBalancers {
			if sdk.ToString(balancer.VpcId) == vpc {
				arns = append(arns, *balancer.LoadBalancerArn)
			}
		}
		return arns, page.NextMarker
	})
	if err != nil {
		return err
	}
	return p.deleteOwned(ctx, arns, func(ctx context.Context, arn *string) error {
		_, err := p.api.deleteBalancer(ctx, &elb.DeleteLoadBalancerInput{LoadBalancerArn: arn})
		return err
	})
}

func (p *Provider) sweepTargetGroups(ctx context.Context, vpc string) error {
	input := &elb.DescribeTargetGroupsInput{}
	arns, err := all(ctx, p.api.targetGroups, input, &input.Marker, func(page *elb.DescribeTargetGroupsOutput) (arns []string, next *string) {
		for _, group := range page.TargetGroups {
			if sdk.ToString(group.VpcId) == vpc && !p.isInSpec(*group.TargetGroupArn) {
				arns = append(arns, *group.TargetGroupArn)
			}
		}
		return arns, page.NextMarker
	})
	if err != nil {
		return err
	}
	return p.deleteOwned(ctx, arns, func(ctx context.Context, arn *string) error {
		_, err := p.api.deleteTargetGroup(ctx, &elb.DeleteTargetGroupInput{TargetGroupArn: arn})
		return err
	})
}

func (p *Provider) deleteOwned(ctx context.Context, arns []string, remove func(context.Context, *string) error) error {
	for batch := range slices.Chunk(arns, mostTagged) {
		out, err := p.api.balancerTags(ctx, &elb.DescribeTagsInput{ResourceArns: batch})
		if err != nil {
			return err
		}
		for _, tagged := range out.TagDescriptions {
			if slices.ContainsFunc(tagged.Tags, func(tag elbtypes.Tag) bool { return p.isOwnerTag(tag.Key, tag.Value) }) {
				if err := p.deleteOnceFree(ctx, *tagged.ResourceArn, func(ctx context.Context) error { return remove(ctx, tagged.ResourceArn) }); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
