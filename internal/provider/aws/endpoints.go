package aws

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"slipway/internal/aws/awsname"
	"slipway/internal/provider/aws/template"
)

// findEndpoints notes those that others have made.
func (p *Provider) findEndpoints(ctx context.Context, s *survey) error {
	input := &ec2.DescribeVpcEndpointsInput{Filters: filter("vpc-id", s.layout.VPCID)}
	endpoints, err := all(ctx, p.api.endpoints, input, &input.NextToken, func(page *ec2.DescribeVpcEndpointsOutput) ([]types.VpcEndpoint, *string) {
		return page.VpcEndpoints, page.NextToken
	})
	made := slices.Collect(maps.Values(s.Outputs[template.NetworkPart]))
	for _, e := range endpoints {
		service, state := strings.TrimPrefix(sdk.ToString(e.ServiceName), s.ServicePrefix()), strings.ToLower(string(e.State))
		switch {
		case s.isOfNetwork(e.Tags) || slices.Contains(made, *e.VpcEndpointId) || (state != "available" && state != "pending"):
			continue
		case service == "s3" && len(e.RouteTableIds) > 0:
			s.VPC.ServedTables = append(s.VPC.ServedTables, e.RouteTableIds...)
		case sdk.ToBool(e.PrivateDnsEnabled) && e.VpcEndpointType == types.VpcEndpointTypeInterface:
			s.VPC.Served = append(s.VPC.Served, service)
		}
		s.noteLender(e.Tags)
	}
	return err
}

// findConnectEndpoint notes one that another has made.
func (p *Provider) findConnectEndpoint(ctx context.Context, s *survey) error {
	found, err := p.describeConnectEndpoints(ctx, filter("vpc-id", s.layout.VPCID))
	for _, e := range found {
		if !s.isOfNetwork(e.Tags) {
			s.VPC.InstanceConnect = &template.InstanceConnect{ID: sdk.ToString(e.InstanceConnectEndpointId), SecurityGroups: e.SecurityGroupIds}
			s.noteLender(e.Tags)
		}
	}
	return err
}

// isOfNetwork goes by the stack, since an endpoint that a restored cluster's earlier life left has its UID too.
func (s *survey) isOfNetwork(tags []types.Tag) bool {
	network := s.stacks[template.NetworkPart]
	return network != nil && tagsOf(tags)["aws:cloudformation:stack-id"] == network.id
}

func (s *survey) noteLender(endpointTags []types.Tag) {
	if name := tagsOf(endpointTags)[awsname.ClusterTag]; name != "" && !slices.Contains(s.lenders, name) {
		s.lenders = append(s.lenders, name)
	}
}

// warnOfLenders is for a cluster that is about to rely on them.
func (p *Provider) warnOfLenders(s *survey) {
	if s.lenders != nil && !s.stacks[template.NetworkPart].stands() {
		p.about.Warn(fmt.Sprintf("this cluster will rely on VPC endpoints of the cluster %s; delete keeps them, but a change of its spec may not",
			listOf(s.lenders)))
	}
}
