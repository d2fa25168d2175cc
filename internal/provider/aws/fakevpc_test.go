package aws

import (
	"slices"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	classictypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

// fakeResource is a balancer, a target group, a security group or an interface that the fake's stacks did not make.
type fakeResource struct {
	kind, id, name, vpc string
	tags                []types.Tag
	created             time.Time
	// groups are those that a security group's rule names, or that an interface is in.
	groups []string
}

// tagList takes KEY=VALUE pairs.
func tagList(pairs ...string) (tags []types.Tag) {
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		tags = append(tags, types.Tag{Key: &key, Value: &value})
	}
	return tags
}

// passes applies EC2's filters. One that the fake does not know is a fault of the test.
func passes(filters []types.Filter, tags []types.Tag, fields map[string]string) bool {
	for _, f := range filters {
		value, known := fields[*f.Name]
		if key, isTag := strings.CutPrefix(*f.Name, "tag:"); isTag {
			value = tagsOf(tags)[key]
		} else if !known {
			panic("the fake has no filter " + *f.Name)
		}
		if !slices.Contains(f.Values, value) {
			return false
		}
	}
	return true
}

func (a *account) add(kind, id string, tags ...string) *fakeResource {
	added := &fakeResource{kind: kind, id: id, vpc: "vpc-00000001", tags: tagList(tags...), created: time.Now()}
	a.resources = append(a.resources, added)
	return added
}

func (a *account) ofKind(kind string) []*fakeResource {
	return slices.DeleteFunc(slices.Clone(a.resources), func(r *fakeResource) bool { return r.kind != kind })
}

func (a *account) remove(id string) error {
	if slices.ContainsFunc(a.resources, func(r *fakeResource) bool { return r.id != id && slices.Contains(r.groups, id) }) {
		return refusal("DependencyViolation", id+" has a dependent object")
	}
	a.note("remove", id)
	a.resources = slices.DeleteFunc(a.resources, func(r *fakeResource) bool { return r.id == id })
	return nil
}

func (a *account) serveSecurityGroups(calls *api) {
	calls.securityGroups = serve(a, func(in *ec2.DescribeSecurityGroupsInput, out *ec2.DescribeSecurityGroupsOutput) error {
		for _, r := range a.ofKind("group") {
			var rule types.IpPermission
			for _, id := range r.groups {
				rule.UserIdGroupPairs = append(rule.UserIdGroupPairs, types.UserIdGroupPair{GroupId: &id})
			}
			if passes(in.Filters, r.tags, map[string]string{"vpc-id": r.vpc}) {
				out.SecurityGroups = append(out.SecurityGroups,
					types.SecurityGroup{GroupId: &r.id, GroupName: &r.name, VpcId: &r.vpc, Tags: r.tags, IpPermissions: []types.IpPermission{rule}})
			}
		}
		return nil
	})
	calls.revokeIngress = serve(a, func(in *ec2.RevokeSecurityGroupIngressInput, _ *ec2.RevokeSecurityGroupIngressOutput) error {
		r := a.resources[slices.IndexFunc(a.resources, func(r *fakeResource) bool { return r.id == *in.GroupId })]
		for _, pair := range in.IpPermissions[0].UserIdGroupPairs {
			a.note("revoke", *pair.GroupId, "in", r.id)
			r.groups = slices.DeleteFunc(r.groups, func(id string) bool { return id == *pair.GroupId })
		}
		return nil
	})
	calls.deleteSecurityGroup = serve(a, func(in *ec2.DeleteSecurityGroupInput, _ *ec2.DeleteSecurityGroupOutput) error {
		return a.remove(*in.GroupId)
	})
	calls.interfaces = serve(a, func(in *ec2.DescribeNetworkInterfacesInput, out *ec2.DescribeNetworkInterfacesOutput) error {
		for _, r := range a.ofKind("interface") {
			if passes(in.Filters, r.tags, map[string]string{"group-id": r.groups[0]}) {
				out.NetworkInterfaces = append(out.NetworkInterfaces, types.NetworkInterface{NetworkInterfaceId: &r.id, Status: "in-use"})
			}
		}
		return nil
	})
}

func (a *account) serveClassicBalancers(calls *api) {
	calls.classicBalancers = serve(a, func(_ *classic.DescribeLoadBalancersInput, out *classic.DescribeLoadBalancersOutput) error {
		for _, r := range a.ofKind("classic") {
			out.LoadBalancerDescriptions = append(out.LoadBalancerDescriptions,
				classictypes.LoadBalancerDescription{LoadBalancerName: &r.id, VPCId: &r.vpc, CreatedTime: &r.created})
		}
		return nil
	})
	calls.classicTags = serve(a, func(in *classic.DescribeTagsInput, out *classic.DescribeTagsOutput) error {
		if len(in.LoadBalancerNames) == 0 || len(in.LoadBalancerNames) > 20 {
			return refusal("ValidationError", "takes 1 to 20 names")
		}
		for _, r := range a.resources {
			described := classictypes.TagDescription{LoadBalancerName: &r.id}
			for _, tag := range r.tags {
				described.Tags = append(described.Tags, classictypes.Tag{Key: tag.Key, Value: tag.Value})
			}
			if slices.Contains(in.LoadBalancerNames, r.id) {
				out.TagDescriptions = append(out.TagDescriptions, described)
			}
		}
		return nil
	})
	calls.deleteClassic = serve(a, func(in *classic.DeleteLoadBalancerInput, _ *classic.DeleteLoadBalancerOutput) error {
		return a.remove(*in.LoadBalancerName)
	})
}

func (a *account) serveBalancers(calls *api) {
	calls.balancers = serve(a, func(_ *elb.DescribeLoadBalancersInput, out *elb.DescribeLoadBalancersOutput) error {
		for _, r := range a.ofKind("balancer") {
			out.LoadBalancers = append(out.LoadBalancers,
				elbtypes.LoadBalancer{LoadBalancerArn: &r.id, LoadBalancerName: &r.id, VpcId: &r.vpc, CreatedTime: &r.created})
		}
		return nil
	})
	calls.targetGroups = serve(a, func(_ *elb.DescribeTargetGroupsInput, out *elb.DescribeTargetGroupsOutput) error {
		for _, r := range a.ofKind("targets") {
			out.TargetGroups = append(out.TargetGroups, elbtypes.TargetGroup{TargetGroupArn: &r.id, TargetGroupName: &r.id, VpcId: &r.vpc})
		}
		return nil
	})
	calls.balancerTags = serve(a, func(in *elb.DescribeTagsInput, out *elb.DescribeTagsOutput) error {
		if len(in.ResourceArns) == 0 || len(in.ResourceArns) > 20 {
			return refusal("ValidationError", "takes 1 to 20 ARNs")
		}
		for _, r := range a.resources {
			described := elbtypes.TagDescription{ResourceArn: &r.id}
			for _, tag := range r.tags {
				described.Tags = append(described.Tags, elbtypes.Tag{Key: tag.Key, Value: tag.Value})
			}
			if slices.Contains(in.ResourceArns, r.id) {
				out.TagDescriptions = append(out.TagDescriptions, described)
			}
		}
		return nil
	})
	calls.deleteBalancer = serve(a, func(in *elb.DeleteLoadBalancerInput, _ *elb.DeleteLoadBalancerOutput) error {
		return a.remove(sdk.ToString(in.LoadBalancerArn))
	})
	calls.deleteTargetGroup = serve(a, func(in *elb.DeleteTargetGroupInput, _ *elb.DeleteTargetGroupOutput) error {
		return a.remove(sdk.ToString(in.TargetGroupArn))
	})
}
