package aws

import (
	"context"
	"fmt"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"

	"slipway/internal/aws/awsname"
	"slipway/internal/config/problem"
	"slipway/internal/provider/aws/template"
)

// refuseNamesake keeps a new cluster away from another of its name. Kubernetes'
// controllers tag what they make with just the name, so the two could not be told apart.
func (p *Provider) refuseNamesake(ctx context.Context, s *survey, problems *problem.List) error {
	// A network that failed to be made is tried again. One that failed to be deleted has the cluster's own things in it.
	if own := s.stacks[template.NetworkPart]; own.stands() || (own != nil && p.about.Founded()) {
		return nil
	}
	if network := p.cloud().Network; network.VPCID != "" {
		signs, err := p.taggedIn(ctx, network.VPCID)
		if err != nil {
			return err
		}
		if len(signs) > 0 {
			problems.Errorf(network.At.Field("vpcID"), "%s holds another cluster named %s (%s), and each would take the other's load balancers "+
				"for its own; give this cluster another name or VPC, or remove those if their cluster is gone", network.VPCID, p.about.Name, someOf(signs))
			return nil
		}
	}
	if p.isEKS() {
		return p.refuseEKSNamesake(ctx, problems)
	}
	return nil
}

// refuseEKSNamesake looks in the whole region, in which EKS gives a name once.
// Every EKS cluster has a security group, which its interfaces use for as long as it lives.
func (p *Provider) refuseEKSNamesake(ctx context.Context, problems *problem.List) error {
	groups, err := p.describeSecurityGroups(ctx, filter("tag:"+eksTag, p.about.Name))
	if err != nil {
		return err
	}
	for _, g := range groups {
		users, err := p.interfacesIn(ctx, *g.GroupId)
		if err != nil {
			return err
		}
		if len(users) > 0 {
			problems.Errorf(p.cloud().At.Field("region"), "%s has an EKS cluster named %s already (security group %s in %s); give this cluster another name",
				p.cloud().Region, p.about.Name, *g.GroupId, sdk.ToString(g.VpcId))
			return nil
		}
	}
	return nil
}

// sortOut splits what has the cluster's name into what may have been made for its Services, and the signs of a namesake.
func (p *Provider) sortOut(tagged []resource, stacks map[string]*stack) (ofServices, signs []resource) {
	var born time.Time
	if network := stacks[template.NetworkPart]; network != nil {
		born = network.created
	}
	holdsEKSName := p.isEKS() && p.about.Founded() && stacks[template.ControlPlanePart] != nil
	for _, r := range tagged {
		isOlder := !r.created.IsZero() && r.created.Before(born)
		switch {
		case holdsEKSName && r.tags[eksTag] == p.about.Name: // EKS made it for this cluster, and removes it.
		case p.isOfAService(r) && !isOlder:
			ofServices = append(ofServices, r)
		default:
			signs = append(signs, r)
		}
	}
	return ofServices, signs
}

// isOfAService reports whether one of Kubernetes' controllers made it, in some cluster of this name.
func (p *Provider) isOfAService(r resource) bool {
	hasKeeper := r.tags[awsname.ClusterTag] != "" || r.tags[awsname.UIDTag] != "" || r.tags["aws:cloudformation:stack-id"] != ""
	if hasKeeper || !p.hasOwnerTag(r) || r.kind == instanceKind {
		return false
	}
	// Both controllers start their groups' names so. Any other group is for a cluster's nodes or its API.
	return r.kind != securityGroupKind || strings.HasPrefix(r.name, "k8s-")
}

func someOf(resources []resource) string {
	const most = 5
	names := describeAll(resources)
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
