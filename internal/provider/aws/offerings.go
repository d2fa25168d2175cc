package aws

import (
	"context"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/provider/aws/template"
)

func (p *Provider) findOfferings(ctx context.Context, s *survey) error {
	var names []string
	for _, pool := range s.Spec.AllPools() {
		names = append(names, pool.Types()...)
	}
	s.offered = map[string][]string{}
	if names == nil {
		return nil
	}
	input := &ec2.DescribeInstanceTypeOfferingsInput{LocationType: types.LocationTypeAvailabilityZone,
		Filters: filter("instance-type", slices.Compact(slices.Sorted(slices.Values(names)))...)}
	offerings, err := all(ctx, p.api.offerings, input, &input.NextToken, func(page *ec2.DescribeInstanceTypeOfferingsOutput) ([]types.InstanceTypeOffering, *string) {
		return page.InstanceTypeOfferings, page.NextToken
	})
	for _, offering := range offerings {
		s.offered[string(offering.InstanceType)] = append(s.offered[string(offering.InstanceType)], sdk.ToString(offering.Location))
	}
	return err
}

func (s *survey) checkTypes(pool spec.Pool, problems *problem.List) {
	zones := template.ZonesOf(s.SubnetsOf(pool.Machines))
	for i, name := range pool.Types() {
		if zones != nil && !slices.ContainsFunc(zones, func(zone string) bool { return slices.Contains(s.offered[name], zone) }) {
			problems.Errorf(pool.At.Field("instanceTypes").Item(i), "AWS offers no %s in %s; use another type", name, listOf(zones))
		}
	}
}

// typeIn returns the first of a pool's types that a zone has.
func (s *survey) typeIn(pool spec.Pool, zone string) string {
	for _, name := range pool.Types() {
		if slices.Contains(s.offered[name], zone) {
			return name
		}
	}
	return ""
}
