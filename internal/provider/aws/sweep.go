package aws

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"slipway/internal/awsapi"
	"slipway/internal/awsname"
	"slipway/internal/provider/aws/template"
	"slipway/internal/retry"
)

// sweep deletes what Kubernetes made in the VPC for Services, which no stack knows of.
func (p *Provider) sweep(ctx context.Context, vpc string) error {
	if vpc == "" {
		return nil
	}
	for _, step := range []func(context.Context, string) error{p.sweepClassic, p.sweepBalancers, p.sweepTargetGroups, p.sweepSecurityGroups} {
		if err := step(ctx, vpc); err != nil {
			return err
		}
	}
	return nil
}

// isOwnerTag knows the cloud controller manager's tag, and the AWS Load Balancer Controller's.
func (p *Provider) isOwnerTag(key, value *string) bool {
	tag := sdk.ToString(key) + "=" + sdk.ToString(value)
	return tag == awsname.OwnerTag(p.about.Name)+"=owned" || tag == "elbv2.k8s.aws/cluster="+p.about.Name
}

// isInSpec reports whether the user brought a target group or a security group, whatever its tags.
func (p *Provider) isInSpec(id string) bool {
	plane := p.cluster.Spec.ControlPlane
	ids := slices.Concat(plane.TargetGroupARNs, plane.SecurityGroupIDs)
	for _, pool := range p.cluster.Spec.Pools {
		ids = slices.Concat(ids, pool.TargetGroupARNs, pool.SecurityGroupIDs)
	}
	return slices.Contains(ids, id)
}

// deleteOnceFree outlasts the minutes for which a deleted balancer holds on to what it used.
func (p *Provider) deleteOnceFree(ctx context.Context, id string, remove func(context.Context) error) error {
	p.about.Progress("deleting " + id)
	err := retry.For(ctx, 10*time.Minute, 3*time.Second, func(ctx context.Context) error {
		switch err := remove(ctx); {
		case err == nil || awsapi.HasCode(err, "InvalidGroup.NotFound", "InvalidNetworkInterfaceID.NotFound"):
			return nil
		case awsapi.HasCode(err, "DependencyViolation", "ResourceInUse"):
			return err
		default:
			return retry.Final(err)
		}
	})
	if err != nil {
		return fmt.Errorf("cannot delete %s, which Kubernetes made: %w", id, err)
	}
	return nil
}

func (p *Provider) sweepSecurityGroups(ctx context.Context, vpc string) error {
	groups, err := p.securityGroupsOf(ctx, vpc)
	if err != nil {
		return err
	}
	var doomed []string
	for _, g := range groups {
		tags := tagsOf(g.Tags)
		hasKeeper := tags[awsname.ClusterTag]+tags["aws:cloudformation:stack-id"] != "" || strings.HasPrefix(sdk.ToString(g.GroupName), "eks-cluster-sg-") || p.isInSpec(*g.GroupId)
		if !hasKeeper && slices.ContainsFunc(g.Tags, func(tag ec2types.Tag) bool { return p.isOwnerTag(tag.Key, tag.Value) }) {
			doomed = append(doomed, *g.GroupId)
		}
	}
	// A group cannot go while a rule names it, such as the one that lets a balancer reach the nodes.
	for _, g := range groups {
		for _, rule := range g.IpPermissions {
			pairs := slices.DeleteFunc(rule.UserIdGroupPairs, func(pair ec2types.UserIdGroupPair) bool { return !slices.Contains(doomed, sdk.ToString(pair.GroupId)) })
			if len(pairs) == 0 {
				continue
			}
			if _, err := p.api.revokeIngress(ctx, &ec2.RevokeSecurityGroupIngressInput{GroupId: g.GroupId,
				IpPermissions: []ec2types.IpPermission{{IpProtocol: rule.IpProtocol, FromPort: rule.FromPort, ToPort: rule.ToPort, UserIdGroupPairs: pairs}}}); err != nil {
				return err
			}
		}
	}
	for _, id := range doomed {
		if err := p.deleteOnceFree(ctx, id, func(ctx context.Context) error {
			_, err := p.api.deleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: &id})
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}

// sweepInterfaces deletes those that the VPC CNI leaves when a node ends while it is attaching one.
func (p *Provider) sweepInterfaces(ctx context.Context) error {
	nodes := p.recall().Outputs[template.NetworkPart][template.NodeGroupOutput]
	if nodes == "" || !p.isEKS() {
		return nil
	}
	input := &ec2.DescribeNetworkInterfacesInput{Filters: filter("group-id", nodes)}
	found, err := all(ctx, p.api.interfaces, input, &input.NextToken, func(page *ec2.DescribeNetworkInterfacesOutput) ([]ec2types.NetworkInterface, *string) {
		return page.NetworkInterfaces, page.NextToken
	})
	for _, left := range found {
		if left.Status != ec2types.NetworkInterfaceStatusAvailable || !strings.HasPrefix(sdk.ToString(left.Description), "aws-K8S-") {
			continue
		}
		if err := p.deleteOnceFree(ctx, *left.NetworkInterfaceId, func(ctx context.Context) error {
			_, err := p.api.deleteInterface(ctx, &ec2.DeleteNetworkInterfaceInput{NetworkInterfaceId: left.NetworkInterfaceId})
			return err
		}); err != nil {
			return err
		}
	}
	return err
}
