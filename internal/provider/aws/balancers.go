package aws

import (
	"context"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	classictypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

const mostTagged = 20 // Resources in one call for tags.

func (p *Provider) classicBalancersIn(ctx context.Context, vpc string) ([]resource, error) {
	input := &classic.DescribeLoadBalancersInput{}
	balancers, err := all(ctx, p.api.classicBalancers, input, &input.Marker,
		func(page *classic.DescribeLoadBalancersOutput) ([]classictypes.LoadBalancerDescription, *string) {
			return page.LoadBalancerDescriptions, page.NextMarker
		})
	if err != nil {
		return nil, err
	}
	var found []resource
	for _, b := range balancers {
		if sdk.ToString(b.VPCId) == vpc {
			name := sdk.ToString(b.LoadBalancerName)
			found = append(found, resource{kind: classicKind, id: name, name: name, created: sdk.ToTime(b.CreatedTime)})
		}
	}
	return withTags(ctx, found, p.classicTagsOf)
}

func (p *Provider) balancersIn(ctx context.Context, vpc string) ([]resource, error) {
	input := &elb.DescribeLoadBalancersInput{}
	balancers, err := all(ctx, p.api.balancers, input, &input.Marker,
		func(page *elb.DescribeLoadBalancersOutput) ([]elbtypes.LoadBalancer, *string) {
			return page.LoadBalancers, page.NextMarker
		})
	if err != nil {
		return nil, err
	}
	var found []resource
	for _, b := range balancers {
		if sdk.ToString(b.VpcId) == vpc {
			found = append(found,
				resource{kind: balancerKind, id: *b.LoadBalancerArn, name: sdk.ToString(b.LoadBalancerName), created: sdk.ToTime(b.CreatedTime)})
		}
	}
	return withTags(ctx, found, p.balancerTagsOf)
}

func (p *Provider) targetGroupsIn(ctx context.Context, vpc string) ([]resource, error) {
	input := &elb.DescribeTargetGroupsInput{}
	groups, err := all(ctx, p.api.targetGroups, input, &input.Marker,
		func(page *elb.DescribeTargetGroupsOutput) ([]elbtypes.TargetGroup, *string) {
			return page.TargetGroups, page.NextMarker
		})
	if err != nil {
		return nil, err
	}
	var found []resource
	for _, g := range groups {
		if sdk.ToString(g.VpcId) == vpc {
			found = append(found, resource{kind: targetGroupKind, id: *g.TargetGroupArn, name: sdk.ToString(g.TargetGroupName)})
		}
	}
	return withTags(ctx, found, p.balancerTagsOf)
}

// tagsByID holds the tags of several resources.
type tagsByID map[string]map[string]string

// withTags fills in the tags, which ELB does not list with its resources.
func withTags(ctx context.Context, found []resource, read func(context.Context, []string) (tagsByID, error)) ([]resource, error) {
	for batch := range slices.Chunk(found, mostTagged) {
		var ids []string
		for _, r := range batch {
			ids = append(ids, r.id)
		}
		tags, err := read(ctx, ids)
		if err != nil {
			return nil, err
		}
		for i := range batch {
			batch[i].tags = tags[batch[i].id]
		}
	}
	return found, nil
}

func (p *Provider) classicTagsOf(ctx context.Context, names []string) (tagsByID, error) {
	out, err := p.api.classicTags(ctx, &classic.DescribeTagsInput{LoadBalancerNames: names})
	if err != nil {
		return nil, err
	}
	byName := tagsByID{}
	for _, described := range out.TagDescriptions {
		tags := map[string]string{}
		for _, tag := range described.Tags {
			tags[sdk.ToString(tag.Key)] = sdk.ToString(tag.Value)
		}
		byName[sdk.ToString(described.LoadBalancerName)] = tags
	}
	return byName, nil
}

func (p *Provider) balancerTagsOf(ctx context.Context, arns []string) (tagsByID, error) {
	out, err := p.api.balancerTags(ctx, &elb.DescribeTagsInput{ResourceArns: arns})
	if err != nil {
		return nil, err
	}
	byARN := tagsByID{}
	for _, described := range out.TagDescriptions {
		tags := map[string]string{}
		for _, tag := range described.Tags {
			tags[sdk.ToString(tag.Key)] = sdk.ToString(tag.Value)
		}
		byARN[sdk.ToString(described.ResourceArn)] = tags
	}
	return byARN, nil
}
