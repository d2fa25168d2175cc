package aws

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"slipway/internal/provider"
	"slipway/internal/provider/aws/template"
)

// replacing are the processes by which a group would end a stopped instance, or add a new one.
var replacing = []string{"Launch", "Terminate", "HealthCheck", "ReplaceUnhealthy"}

// Stopped reports whether a Stop has begun, and no Start has finished since.
func (p *Provider) Stopped() bool { return p.recall().Stopped }

// allGroups refuses a state whose stacks a namesake has replaced, as that one's instances have the same profiles.
func (p *Provider) allGroups(ctx context.Context) (map[string]group, error) {
	stacks, foreign, err := p.allStacks(ctx)
	if err != nil {
		return nil, err
	}
	if network := foreign[template.NetworkPart]; network != nil {
		return nil, p.notOurs(network)
	}
	return p.groupsOf(ctx, stacks)
}

// Stop implements provider.Power. It looks for the machines itself, since more may be starting.
func (p *Provider) Stop(ctx context.Context, _ []provider.Machine) error {
	groups, err := p.allGroups(ctx)
	if err != nil {
		return err
	}
	if err := p.remember(func(m *memory) {
		m.Stopped = true
		for pool, g := range groups {
			if _, isKnown := m.Sizes[pool]; p.isEKS() && !isKnown {
				m.Sizes = with(m.Sizes, pool, g.size)
			}
		}
	}); err != nil {
		return err
	}
	for _, g := range groups {
		if p.isEKS() {
			err = p.resize(ctx, g.name, size{})
		} else {
			_, err = p.api.suspend(ctx, &autoscaling.SuspendProcessesInput{AutoScalingGroupName: &g.name,
				ScalingProcesses: append([]string{rebalance}, replacing...)})
		}
		if err != nil {
			return err
		}
	}
	defer p.connections.Drop()
	// Karpenter's nodes go last, when its controller can no longer replace them.
	if p.isEKS() {
		err = p.awaitEnd(ctx, "the groups to empty", func(i instance) bool { return !i.isUngrouped() })
	} else {
		err = p.switchTo(ctx, types.InstanceStateNameStopped, func(i instance) bool { return !i.cannotStop() })
	}
	if err != nil {
		return err
	}
	return p.terminate(ctx, "Spot Instances and Karpenter's", instance.cannotStop)
}

func (i instance) cannotStop() bool { return i.spot || i.isUngrouped() }

// Start implements provider.Power. Groups may still be making machines when it returns.
func (p *Provider) Start(ctx context.Context, _ []provider.Machine) error {
	groups, err := p.allGroups(ctx)
	if err == nil {
		err = p.switchTo(ctx, types.InstanceStateNameRunning, func(instance) bool { return true })
	}
	for pool, g := range groups {
		if err != nil {
			break
		}
		if old, isKnown := p.recall().Sizes[pool]; isKnown {
			err = p.resize(ctx, g.name, old)
		} else if !p.isEKS() {
			_, err = p.api.resume(ctx, &autoscaling.ResumeProcessesInput{AutoScalingGroupName: &g.name, ScalingProcesses: replacing})
		}
	}
	if err != nil {
		return err
	}
	return p.remember(func(m *memory) { m.Stopped, m.Sizes = false, nil })
}

// switchTo takes the chosen instances to running or to stopped. One that is between the two must arrive first.
func (p *Provider) switchTo(ctx context.Context, goal types.InstanceStateName, chosen func(instance) bool) error {
	return poll(ctx, 20*time.Minute, "the instances to be "+string(goal), func() (bool, error) {
		list, err := p.instances(ctx)
		if err != nil {
			return false, err
		}
		list = where(list, func(i instance) bool { return chosen(i) && i.state != goal && !i.isLeaving() })
		atRest := func(i instance) bool {
			return i.state == types.InstanceStateNameRunning || i.state == types.InstanceStateNameStopped
		}
		return len(list) == 0, inBatches(where(list, atRest), func(ids []string) (err error) {
			if goal == types.InstanceStateNameRunning {
				_, err = p.api.startInstances(ctx, &ec2.StartInstancesInput{InstanceIds: ids})
			} else {
				_, err = p.api.stopInstances(ctx, &ec2.StopInstancesInput{InstanceIds: ids})
			}
			return err
		})
	})
}
