package aws

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"golang.org/x/sync/errgroup"

	"slipway/internal/aws/awsapi"
	"slipway/internal/aws/awsname"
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
		each(func(part string) bool { return part == template.AddonsPart }, p.removeStack),
		each(isPoolOrAccess, p.removePart),
		each(isMembersInstance, func(ctx context.Context, part string) error { return p.removeInstance(ctx, memberOfPart(part)) }),
		func() error { return p.terminate(ctx, "the last instances", func(instance) bool { return true }) },
		each(func(part string) bool { return part != template.NetworkPart }, p.removeStack),
		sweep,
		func() error { return p.sweepInterfaces(ctx) },
		each(func(part string) bool { return part == template.NetworkPart }, p.removeNetwork),
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func isPoolOrAccess(part string) bool {
	return part == template.AccessPart || part == template.IssuerPart || strings.HasPrefix(part, template.PoolPrefix)
}

func isMembersInstance(part string) bool {
	member := memberOfPart(part)
	return member > 0 && part == template.MachinePart(member)
}

// removePart deletes a stack, once nothing holds that up.
func (p *Provider) removePart(ctx context.Context, part string) error {
	found, err := p.settle(ctx, part)
	if err != nil || found == nil {
		return err
	}
	if pool, isPool := strings.CutPrefix(part, template.PoolPrefix); isPool {
		err = p.freeGroup(ctx, pool, found)
	} else if part == template.IssuerPart {
		err = p.withdrawIssuer(ctx)
	}
	if err != nil {
		return err
	}
	return p.removeStack(ctx, part)
}

// freeGroup lets a group terminate its instances at once: Stop has suspended that, and its hook would wait for drains that cannot end.
func (p *Provider) freeGroup(ctx context.Context, pool string, found *stack) error {
	groups, err := p.groups(ctx, pool)
	g, exists := groups[pool]
	if err != nil || !exists {
		return err
	}
	if slices.Contains(g.suspended, "Terminate") {
		if _, err := p.api.resume(ctx, &autoscaling.ResumeProcessesInput{AutoScalingGroupName: &g.name, ScalingProcesses: []string{"Terminate"}}); err != nil {
			return err
		}
	}
	deployed, err := p.templateOf(ctx, found)
	if err != nil || !strings.Contains(deployed.Body(), `"`+awsname.DrainHook+`"`) {
		return err
	}
	_, err = p.api.deleteHook(ctx, &autoscaling.DeleteLifecycleHookInput{AutoScalingGroupName: &g.name, LifecycleHookName: new(awsname.DrainHook)})
	if awsapi.HasCode(err, "ValidationError") { // An earlier try has.
		return nil
	}
	return err
}

// removeNetwork leaves the endpoints in a VPC that has other clusters, which may rely on them.
func (p *Provider) removeNetwork(ctx context.Context, part string) error {
	found, err := p.settle(ctx, part)
	if err != nil {
		return err
	}
	if found.stands() && p.cloud().Network.VPCID != "" {
		if err := p.retainEndpoints(ctx, found); err != nil {
			return err
		}
	}
	return p.removeStack(ctx, part)
}

func (p *Provider) retainEndpoints(ctx context.Context, network *stack) error {
	groups, err := p.securityGroupsOf(ctx, p.cloud().Network.VPCID)
	if err != nil {
		return err
	}
	var others []string
	for _, g := range groups {
		if tags := tagsOf(g.Tags); tags[awsname.NodesTag] != "" && tags[awsname.UIDTag] != p.about.UID {
			others = append(others, tags[awsname.ClusterTag])
		}
	}
	t, err := p.templateOf(ctx, network)
	if err != nil || others == nil {
		return err
	}
	var kept []string
	for _, name := range t.RetainEndpoints() {
		kept = append(kept, network.outputs[name])
	}
	if kept == nil {
		return nil
	}
	if _, err = p.deploy(ctx, template.NetworkPart, t); err == nil {
		p.about.Warn(fmt.Sprintf("the VPC endpoints %s stay with their security groups, since %s may rely on them; remove them when no cluster is left",
			listOf(kept), listOf(others)))
	}
	return err
}
