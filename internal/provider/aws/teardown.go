package aws

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"golang.org/x/sync/errgroup"

	"slipway/internal/provider/aws/template"
)

// Teardown implements provider.Provider. It ends the workers too.
func (p *Provider) Teardown(ctx context.Context) error {
	stacks, _, err := p.allStacks(ctx)
	if err != nil || len(stacks) == 0 {
		return err
	}
	defer p.connections.Drop()
	each := func(chosen func(part string) bool, remove func(ctx context.Context, part string) error) func() error {
		return func() error {
			var removing errgroup.Group
			for _, part := range slices.Sorted(maps.Keys(stacks)) {
				if chosen(part) {
					removing.Go(func() error { return remove(ctx, part) })
				}
			}
			return removing.Wait()
		}
	}
	var spared string
	sweep := func() (err error) {
		spared, err = p.sweep(ctx, stacks)
		return err
	}
	// Also after a failure, as what was spared may be what keeps the network from going.
	defer func() {
		if spared != "" {
			p.about.Warn(spared)
		}
	}()
	endStrays := func() error { return p.terminate(ctx, "Karpenter's instances", instance.isUngrouped) }
	// Controllers may make more until their nodes are gone, and on eks until the cluster is; so their balancers and instances are cleared twice.
	for _, step := range []func() error{
		sweep,
		endStrays,
		each(isPoolOrAccess, p.removePart),
		each(isMembersInstance, func(ctx context.Context, part string) error { return p.removeInstance(ctx, memberOfPart(part)) }),
		func() error { return p.terminate(ctx, "the last instances", func(instance) bool { return true }) },
		each(func(part string) bool { return part != template.NetworkPart }, p.removeStack),
		sweep,
		func() error { return p.sweepInterfaces(ctx) },
		each(func(part string) bool { return part == template.NetworkPart }, p.removeStack),
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func isPoolOrAccess(part string) bool {
	return part == template.AccessPart || strings.HasPrefix(part, template.PoolPrefix)
}

func isMembersInstance(part string) bool {
	member := memberOfPart(part)
	return member > 0 && part == template.MachinePart(member)
}

// removePart deletes a stack. Stop has suspended the group's processes. They must run again, or it cannot terminate its instances.
func (p *Provider) removePart(ctx context.Context, part string) error {
	if pool, isPool := strings.CutPrefix(part, template.PoolPrefix); isPool {
		groups, err := p.groups(ctx, pool)
		if g := groups[pool]; slices.Contains(g.suspended, "Terminate") {
			_, err = p.api.resume(ctx, &autoscaling.ResumeProcessesInput{AutoScalingGroupName: &g.name, ScalingProcesses: []string{"Terminate"}})
		}
		if err != nil {
			return err
		}
	}
	return p.removeStack(ctx, part)
}
