package aws

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"slipway/internal/aws/awsapi"
	"slipway/internal/aws/awsname"
	"slipway/internal/config/spec"
	"slipway/internal/effect"
	"slipway/internal/provider/aws/template"
	"slipway/internal/sys/diff"
)

type size struct {
	Min     int32 `json:"min"`
	Max     int32 `json:"max"`
	Desired int32 `json:"desired"`
}

// group is a pool's Auto Scaling group.
type group struct {
	size
	name      string
	suspended []string
	// staying lists the instances that it is not terminating, leaving the others, and draining those that its hook holds.
	staying, leaving, draining []string
}

// rebalance would end nodes without a drain. No template can turn it off.
const rebalance = "AZRebalance"

// groupsOf returns, by pool, the groups of the pools' stacks among those given.
func (p *Provider) groupsOf(ctx context.Context, stacks map[string]*stack) (map[string]group, error) {
	var pools []string
	for part := range stacks {
		if pool, isPool := strings.CutPrefix(part, template.PoolPrefix); isPool {
			pools = append(pools, pool)
		}
	}
	return p.groups(ctx, pools...)
}

func (p *Provider) groups(ctx context.Context, pools ...string) (map[string]group, error) {
	groups, prefix := map[string]group{}, p.stackName(template.PoolPrefix)
	for batch := range slices.Chunk(pools, 50) {
		input := &autoscaling.DescribeAutoScalingGroupsInput{}
		for _, pool := range batch {
			input.AutoScalingGroupNames = append(input.AutoScalingGroupNames, prefix+pool)
		}
		found, err := all(ctx, p.api.groups, input, &input.NextToken, func(page *autoscaling.DescribeAutoScalingGroupsOutput) ([]types.AutoScalingGroup, *string) {
			return page.AutoScalingGroups, page.NextToken
		})
		if err != nil {
			return nil, err
		}
		for _, described := range found {
			groups[strings.TrimPrefix(*described.AutoScalingGroupName, prefix)] = groupOf(described)
		}
	}
	return groups, nil
}

func groupOf(found types.AutoScalingGroup) group {
	g := group{name: *found.AutoScalingGroupName, size: size{sdk.ToInt32(found.MinSize), sdk.ToInt32(found.MaxSize), sdk.ToInt32(found.DesiredCapacity)}}
	for _, process := range found.SuspendedProcesses {
		g.suspended = append(g.suspended, sdk.ToString(process.ProcessName))
	}
	for _, i := range found.Instances {
		if !strings.HasPrefix(string(i.LifecycleState), "Terminat") {
			g.staying = append(g.staying, *i.InstanceId)
			continue
		}
		g.leaving = append(g.leaving, *i.InstanceId)
		if i.LifecycleState == types.LifecycleStateTerminatingWait {
			g.draining = append(g.draining, *i.InstanceId)
		}
	}
	return g
}

// Capacity implements provider.Groups. It is 0 for a pool that has no group.
func (p *Provider) Capacity(ctx context.Context, pool string) (int, error) {
	groups, err := p.groups(ctx, pool)
	return int(groups[pool].Desired), err
}

// Surge implements provider.Groups.
func (p *Provider) Surge(ctx context.Context, pool string, more int) error {
	p.resizing.Lock()
	defer p.resizing.Unlock()
	groups, err := p.groups(ctx, pool)
	if err != nil {
		return err
	}
	g := groups[pool]
	desired := g.Desired + int32(more)
	return p.resize(ctx, g.name, size{g.Min, max(g.Max, desired), desired})
}

// Close implements provider.Groups. The next plan shows the size as drift, if the pool stays after all.
func (p *Provider) Close(ctx context.Context, pool string) error {
	p.resizing.Lock()
	defer p.resizing.Unlock()
	groups, err := p.groups(ctx, pool)
	if g := groups[pool]; err == nil && g.Max > g.Desired {
		_, err = p.api.updateGroup(ctx, &autoscaling.UpdateAutoScalingGroupInput{AutoScalingGroupName: &g.name, MaxSize: &g.Desired})
	}
	return err
}

// Revert implements provider.Groups.
func (p *Provider) Revert(ctx context.Context, pool string) error {
	part := template.PoolPrefix + pool
	earlier, _ := p.replaced.Load(part)
	t, isKnown := earlier.(*template.Template)
	if !isKnown {
		return fmt.Errorf("the earlier template of %s is not known", p.stackName(part))
	}
	_, err := p.deploy(ctx, part, t)
	return err
}

func (g group) fits(pool spec.Pool) bool {
	return int(g.Min) == pool.Size() && int(g.Max) == pool.Most()
}

// drift finds what an interrupted command, or a hand, has left unlike the template.
func (g group) drift(pool spec.Pool) (lines []effect.Effect) {
	if !g.fits(pool) {
		lines = append(lines, effect.Effect{Op: diff.Tilde, What: "Group",
			Note: fmt.Sprintf("has %d to %d nodes, and gets %d to %d", g.Min, g.Max, pool.Size(), pool.Most())})
	}
	if !slices.Contains(g.suspended, rebalance) {
		lines = append(lines, effect.Effect{Op: diff.Tilde, What: "Group", Note: rebalance + " will be suspended"})
	}
	return lines
}

// tuneGroup ends a group's drift.
func (p *Provider) tuneGroup(ctx context.Context, pool spec.Pool) error {
	groups, err := p.groups(ctx, pool.Name)
	g, exists := groups[pool.Name]
	if exists && !slices.Contains(g.suspended, rebalance) {
		_, err = p.api.suspend(ctx, &autoscaling.SuspendProcessesInput{AutoScalingGroupName: &g.name, ScalingProcesses: []string{rebalance}})
	}
	if err == nil && exists && !g.fits(pool) && !p.Stopped() {
		least, most := int32(pool.Size()), int32(pool.Most())
		err = p.resize(ctx, g.name, size{least, most, min(max(g.Desired, least), most)})
	}
	return err
}

func (p *Provider) resize(ctx context.Context, name string, to size) error {
	_, err := p.api.updateGroup(ctx, &autoscaling.UpdateAutoScalingGroupInput{AutoScalingGroupName: &name, MinSize: &to.Min, MaxSize: &to.Max,
		DesiredCapacity: &to.Desired})
	return err
}

// leaveGroup does nothing for an instance that is on its way out, so that a repeat lowers no capacity twice.
func (p *Provider) leaveGroup(ctx context.Context, i instance, shrink bool) error {
	p.resizing.Lock()
	defer p.resizing.Unlock()
	groups, err := p.groups(ctx, i.Pool)
	g := groups[i.Pool]
	if err != nil || !slices.Contains(g.staying, i.id) {
		return err
	}
	shrink = shrink && g.Desired > 0
	if shrink && g.Min >= g.Desired {
		if _, err := p.api.updateGroup(ctx, &autoscaling.UpdateAutoScalingGroupInput{AutoScalingGroupName: &g.name, MinSize: new(g.Desired - 1)}); err != nil {
			return err
		}
	}
	err = poll(ctx, 10*time.Minute, g.name+" to finish scaling", func() (bool, error) {
		_, err := p.api.terminateInGroup(ctx, &autoscaling.TerminateInstanceInAutoScalingGroupInput{InstanceId: &i.id, ShouldDecrementDesiredCapacity: &shrink})
		if awsapi.HasCode(err, "ScalingActivityInProgress") {
			return false, nil
		}
		return true, err
	})
	// A surge may have raised the most.
	if pool := p.pool(i.Pool); err == nil && shrink && pool.Rollout.MaxSurge != "" && g.Max > int32(pool.Most()) {
		_, err = p.api.updateGroup(ctx, &autoscaling.UpdateAutoScalingGroupInput{AutoScalingGroupName: &g.name,
			MaxSize: new(max(int32(pool.Most()), g.Desired-1))})
	}
	return err
}

// skipDrains lets the groups go on with those of the instances that their hooks hold.
func (p *Provider) skipDrains(ctx context.Context, list []instance) error {
	var pools []string
	for _, i := range list {
		pools = append(pools, i.Pool)
	}
	groups, err := p.groups(ctx, slices.Compact(slices.Sorted(slices.Values(pools)))...)
	for _, i := range list {
		if g := groups[i.Pool]; err == nil && slices.Contains(g.draining, i.id) {
			_, err = p.api.completeAction(ctx, &autoscaling.CompleteLifecycleActionInput{AutoScalingGroupName: &g.name, InstanceId: &i.id,
				LifecycleHookName: new(awsname.DrainHook), LifecycleActionResult: new("CONTINUE")})
		}
		if awsapi.HasCode(err, "ValidationError") { // The node was first, or another's hook holds it.
			err = nil
		}
	}
	return err
}
