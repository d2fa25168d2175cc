package aws

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"slipway/internal/aws/awsapi"
	"slipway/internal/aws/awsname"
	"slipway/internal/node/revision"
	"slipway/internal/node/shape"
	"slipway/internal/provider"
	"slipway/internal/provider/aws/template"
)

// instance is a machine with what else EC2 says of it.
type instance struct {
	provider.Machine
	id, group, publicAddress string
	state                    types.InstanceStateName
	spot                     bool
	launched                 time.Time
}

func (i instance) isMember() bool { return i.Pool == revision.ControlPlanePool }

// isUngrouped reports whether neither a stack nor a group holds it: it is Karpenter's.
func (i instance) isUngrouped() bool { return !i.isMember() && i.group == "" }

func (i instance) isLeaving() bool { return i.state == types.InstanceStateNameShuttingDown }

func idOf(machine provider.Machine) string { return machine.ID[strings.LastIndex(machine.ID, "/")+1:] }

func (p *Provider) instanceOf(found types.Instance) instance {
	tags, zone := tagsOf(found.Tags), sdk.ToString(found.Placement.AvailabilityZone)
	i := instance{id: *found.InstanceId, group: tags["aws:autoscaling:groupName"], publicAddress: sdk.ToString(found.PublicIpAddress),
		state: found.State.Name, spot: found.InstanceLifecycle == types.InstanceLifecycleTypeSpot, launched: sdk.ToTime(found.LaunchTime)}
	i.Machine = provider.Machine{Name: i.id, Pool: tags[awsname.PoolTag], Address: sdk.ToString(found.PrivateIpAddress), Arch: archOf(found.Architecture),
		Running: i.state == types.InstanceStateNameRunning || i.state == types.InstanceStateNamePending,
		ID:      awsname.ProviderID(zone, i.id), Labels: awsname.PlacementLabels(p.cloud().Region, zone, string(found.InstanceType))}
	if i.isMember() {
		i.Name = tags["Name"]
	} else if p.isEKS() {
		i.Name = cmp.Or(sdk.ToString(found.PrivateDnsName), i.id)
	}
	if i.isUngrouped() {
		return i
	}
	i.Shape = template.ShapeOf(tags)
	i.Shape[shape.Image], i.Shape[shape.InstanceType] = sdk.ToString(found.ImageId), string(found.InstanceType)
	if !i.isMember() {
		i.Shape[shape.Subnet] = sdk.ToString(found.SubnetId)
	}
	return i
}

// describeInstances returns those that pass a filter, until they are terminated.
func (p *Provider) describeInstances(ctx context.Context, filters []types.Filter) ([]types.Instance, error) {
	input := &ec2.DescribeInstancesInput{Filters: slices.Concat(filters,
		filter("instance-state-name", "pending", "running", "stopping", "stopped", "shutting-down"))}
	return all(ctx, p.api.instances, input, &input.NextToken, func(page *ec2.DescribeInstancesOutput) (found []types.Instance, next *string) {
		for _, reservation := range page.Reservations {
			found = append(found, reservation.Instances...)
		}
		return found, page.NextToken
	})
}

// ownsInstance goes by the UID. Karpenter's instances have none: they must be in
// the cluster's VPC, and have its nodes' security group or their pool's profile.
func (p *Provider) ownsInstance(found types.Instance) bool {
	tags := tagsOf(found.Tags)
	if uid := tags[awsname.UIDTag]; uid != "" {
		return uid == p.about.UID
	}
	if vpc := p.vpc(); vpc == "" || sdk.ToString(found.VpcId) != vpc {
		return false
	}
	nodes := p.outputs(template.NetworkPart)[template.NodeGroupOutput]
	if slices.ContainsFunc(found.SecurityGroups, func(g types.GroupIdentifier) bool { return sdk.ToString(g.GroupId) == nodes }) {
		return true
	}
	profile := awsname.Role(p.about.Name, p.cloud().Region, tags[awsname.PoolTag])
	return found.IamInstanceProfile != nil && strings.HasSuffix(sdk.ToString(found.IamInstanceProfile.Arn), "/"+profile)
}

// instances returns the cluster's, the oldest first, until they are terminated.
func (p *Provider) instances(ctx context.Context) ([]instance, error) {
	named, err := p.describeInstances(ctx, filter("tag:"+awsname.ClusterTag, p.about.Name))
	if err != nil {
		return nil, err
	}
	var list []instance
	for _, found := range named {
		if tagsOf(found.Tags)[awsname.PoolTag] != "" && p.ownsInstance(found) {
			list = append(list, p.instanceOf(found))
		}
	}
	slices.SortFunc(list, func(a, b instance) int { return cmp.Or(a.launched.Compare(b.launched), cmp.Compare(a.id, b.id)) })
	p.setListed(list)
	return list, nil
}

func (p *Provider) setListed(list []instance) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.listed = list
}

func where(list []instance, keep func(instance) bool) []instance {
	return slices.DeleteFunc(slices.Clone(list), func(i instance) bool { return !keep(i) })
}

// recent returns the chosen instances as last seen, and asks again only if there are none.
func (p *Provider) recent(ctx context.Context, keep func(instance) bool) ([]instance, error) {
	p.mu.Lock()
	chosen := where(p.listed, keep)
	p.mu.Unlock()
	if len(chosen) > 0 {
		return chosen, nil
	}
	list, err := p.instances(ctx)
	return where(list, keep), err
}

// awaitEnd returns once no instance is among the chosen. It lets their groups wait for no drain.
func (p *Provider) awaitEnd(ctx context.Context, what string, chosen func(instance) bool) error {
	return poll(ctx, 20*time.Minute, what, func() (bool, error) {
		list, err := p.instances(ctx)
		list = where(list, chosen)
		if err != nil || len(list) == 0 {
			return true, err
		}
		return false, p.skipDrains(ctx, list)
	})
}

// inBatches keeps a call within what EC2 takes, and makes none for no instance.
func inBatches(list []instance, do func(ids []string) error) error {
	for batch := range slices.Chunk(list, 200) {
		var ids []string
		for _, i := range batch {
			ids = append(ids, i.id)
		}
		if err := do(ids); err != nil {
			return err
		}
	}
	return nil
}

// terminate ends the chosen instances, and any such that start meanwhile.
func (p *Provider) terminate(ctx context.Context, what string, chosen func(instance) bool) error {
	return poll(ctx, 20*time.Minute, what+" to terminate", func() (bool, error) {
		list, err := p.instances(ctx)
		list = where(list, chosen)
		if err != nil {
			return false, err
		}
		return len(list) == 0, inBatches(where(list, func(i instance) bool { return !i.isLeaving() }), func(ids []string) error {
			if _, err := p.api.terminateInstances(ctx, &ec2.TerminateInstancesInput{InstanceIds: ids}); !awsapi.HasCode(err, "InvalidInstanceID.NotFound") {
				return err
			}
			return nil
		})
	})
}
