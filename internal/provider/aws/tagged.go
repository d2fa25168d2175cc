package aws

import (
	"context"
	"slices"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"slipway/internal/aws/awsname"
	"slipway/internal/provider/aws/template"
)

// Tags that others give a cluster's resources. Each holds just its name.
const (
	controllerTag = "elbv2.k8s.aws/cluster" // The AWS Load Balancer Controller's.
	legacyTag     = "KubernetesCluster"
	eksTag        = "aws:eks:cluster-name"
)

type resourceKind string

const (
	instanceKind      resourceKind = "instance"
	classicKind       resourceKind = "classic load balancer"
	balancerKind      resourceKind = "load balancer"
	targetGroupKind   resourceKind = "target group"
	securityGroupKind resourceKind = "security group"
)

// resource is something in a VPC that may belong to a cluster.
type resource struct {
	kind     resourceKind
	id, name string
	tags     map[string]string
	// created is known of load balancers only.
	created time.Time
}

func (r resource) String() string {
	if r.kind == instanceKind || r.kind == securityGroupKind {
		return string(r.kind) + " " + r.id
	}
	return string(r.kind) + " " + r.name
}

func describeAll(resources []resource) []string {
	var names []string
	for _, r := range resources {
		names = append(names, r.String())
	}
	return names
}

// taggedIn returns what has the cluster's name in a VPC, but is not known to be of its stacks, its nodes or its spec.
// It is for Services, or another cluster's. Each comes before what it may depend on.
func (p *Provider) taggedIn(ctx context.Context, vpc string) ([]resource, error) {
	var tagged []resource
	for _, list := range []func(context.Context, string) ([]resource, error){
		p.otherInstancesIn, p.classicBalancersIn, p.balancersIn, p.targetGroupsIn, p.otherSecurityGroupsIn,
	} {
		found, err := list(ctx, vpc)
		if err != nil {
			return nil, err
		}
		for _, r := range found {
			// A namesake's EKS group counts even if the spec names it, as an imported one may.
			isBrought := p.isInSpec(r.id) && r.tags[eksTag] == ""
			if p.hasName(r) && r.tags[awsname.UIDTag] != p.about.UID && !isBrought {
				tagged = append(tagged, r)
			}
		}
	}
	return tagged, nil
}

func (p *Provider) hasName(r resource) bool {
	// An instance is a node whatever the tag's value; anything else may just be shared with the cluster.
	if _, isNode := r.tags[awsname.OwnerTag(p.about.Name)]; isNode && r.kind == instanceKind {
		return true
	}
	return p.hasOwnerTag(r) || slices.Contains([]string{r.tags[awsname.ClusterTag], r.tags[legacyTag], r.tags[eksTag]}, p.about.Name)
}

// hasOwnerTag knows the cloud controller manager's tag, and the AWS Load Balancer Controller's.
func (p *Provider) hasOwnerTag(r resource) bool {
	return r.tags[awsname.OwnerTag(p.about.Name)] == "owned" || r.tags[controllerTag] == p.about.Name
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

func (p *Provider) otherInstancesIn(ctx context.Context, vpc string) ([]resource, error) {
	instances, err := p.describeInstances(ctx, filter("vpc-id", vpc))
	var found []resource
	for _, i := range instances {
		if !p.ownsInstance(i) && i.State.Name != types.InstanceStateNameShuttingDown {
			found = append(found, resource{kind: instanceKind, id: *i.InstanceId, tags: tagsOf(i.Tags)})
		}
	}
	return found, err
}

func (p *Provider) otherSecurityGroupsIn(ctx context.Context, vpc string) ([]resource, error) {
	groups, err := p.securityGroupsOf(ctx, vpc)
	nodes := p.outputs(template.NetworkPart)[template.NodeGroupOutput]
	var found []resource
	for _, g := range groups {
		if *g.GroupId != nodes {
			found = append(found, resource{kind: securityGroupKind, id: *g.GroupId, name: sdk.ToString(g.GroupName), tags: tagsOf(g.Tags)})
		}
	}
	return found, err
}
