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
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"slipway/internal/aws/awsapi"
	"slipway/internal/provider"
	"slipway/internal/provider/aws/template"
	"slipway/internal/sys/retry"
)

// Sweep implements provider.Stacks.
func (p *Provider) Sweep(ctx context.Context) (provider.Sweep, error) {
	stacks, _, err := p.allStacks(ctx)
	if err != nil || len(stacks) == 0 {
		return provider.Sweep{}, err
	}
	removed, spared, err := p.planSweep(ctx, stacks)
	return provider.Sweep{Deleted: describeAll(removed), Spared: spared}, err
}

// planSweep chooses what Kubernetes made in the VPC for Services, which no stack knows of. That bears
// no more than the cluster's name, so if it could be another's, none is chosen, and spared says why.
func (p *Provider) planSweep(ctx context.Context, stacks map[string]*stack) (removed []resource, spared string, err error) {
	vpc := p.vpc()
	if vpc == "" {
		return nil, "", nil
	}
	tagged, err := p.taggedIn(ctx, vpc)
	if err != nil {
		return nil, "", fmt.Errorf("cannot list what Kubernetes made in %s: %w", vpc, err)
	}
	ofServices, signs := p.sortOut(tagged, stacks)
	names := strings.Join(describeAll(ofServices), ", ")
	switch {
	case len(ofServices) == 0:
		return nil, "", nil
	case !p.about.Founded():
		return nil, fmt.Sprintf("this cluster never ran, so these in %s are another's of its name, and stay: %s", vpc, names), nil
	case len(signs) > 0:
		return nil, fmt.Sprintf("%s seems to hold another cluster named %s (%s), so these may be its, and stay: %s; "+
			"remove those that were this cluster's yourself", vpc, p.about.Name, someOf(signs), names), nil
	default:
		return ofServices, "", nil
	}
}

// sweep deletes what planSweep chooses, and returns its account of the rest.
func (p *Provider) sweep(ctx context.Context, stacks map[string]*stack) (spared string, err error) {
	removed, spared, err := p.planSweep(ctx, stacks)
	if err != nil {
		return "", err
	}
	for _, r := range removed {
		if err := p.deleteOnceFree(ctx, r.String(), func(ctx context.Context) error { return p.deleteResource(ctx, r) }); err != nil {
			return "", err
		}
	}
	return spared, nil
}

func (p *Provider) deleteResource(ctx context.Context, r resource) (err error) {
	switch r.kind {
	case classicKind:
		_, err = p.api.deleteClassic(ctx, &classic.DeleteLoadBalancerInput{LoadBalancerName: &r.id})
	case balancerKind:
		_, err = p.api.deleteBalancer(ctx, &elb.DeleteLoadBalancerInput{LoadBalancerArn: &r.id})
	case targetGroupKind:
		_, err = p.api.deleteTargetGroup(ctx, &elb.DeleteTargetGroupInput{TargetGroupArn: &r.id})
	case securityGroupKind:
		err = p.deleteSecurityGroup(ctx, r.id)
	default:
		err = fmt.Errorf("no %s is made for a Service", r.kind)
	}
	return err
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

// deleteSecurityGroup first revokes the rules that name it, such as the one that lets a balancer reach the nodes.
func (p *Provider) deleteSecurityGroup(ctx context.Context, id string) error {
	groups, err := p.securityGroupsOf(ctx, p.vpc())
	if err != nil {
		return err
	}
	for _, g := range groups {
		for _, rule := range g.IpPermissions {
			pairs := slices.DeleteFunc(rule.UserIdGroupPairs, func(pair ec2types.UserIdGroupPair) bool { return sdk.ToString(pair.GroupId) != id })
			if len(pairs) == 0 {
				continue
			}
			revoked := []ec2types.IpPermission{{IpProtocol: rule.IpProtocol, FromPort: rule.FromPort, ToPort: rule.ToPort, UserIdGroupPairs: pairs}}
			_, err := p.api.revokeIngress(ctx, &ec2.RevokeSecurityGroupIngressInput{GroupId: g.GroupId, IpPermissions: revoked})
			if err != nil && !awsapi.HasCode(err, "InvalidPermission.NotFound", "InvalidGroup.NotFound") {
				return err
			}
		}
	}
	_, err = p.api.deleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: &id})
	return err
}

// sweepInterfaces deletes those that the VPC CNI leaves when a node ends while it is attaching one.
func (p *Provider) sweepInterfaces(ctx context.Context) error {
	nodes := p.recall().Outputs[template.NetworkPart][template.NodeGroupOutput]
	if nodes == "" || !p.isEKS() {
		return nil
	}
	found, err := p.interfacesIn(ctx, nodes)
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
