package aws

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"golang.org/x/sync/errgroup"

	"slipway/internal/config/problem"
	"slipway/internal/provider"
	"slipway/internal/provider/aws/template"
)

// survey is what was found in the account, and what was chosen.
type survey struct {
	template.Cluster
	layout layout
	stacks map[string]*stack
	groups map[string]group
	// offered holds the zones of each of the spec's instance types.
	offered map[string][]string
	// lenders are the clusters whose VPC endpoints this one uses.
	lenders []string
}

// survey returns a copy of the last one. Its maps are replaced, never changed.
func (p *Provider) survey() (*survey, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.surveyed == nil {
		return nil, errors.New("the AWS account has not been surveyed")
	}
	return new(*p.surveyed), nil
}

// Survey implements provider.Stacks.
func (p *Provider) Survey(ctx context.Context, needs provider.Needs) ([]provider.Stack, error) {
	s, err := p.inspect(ctx, needs)
	if err != nil {
		return nil, err
	}
	parts := s.Parts()
	changes, troubles := make([]provider.Stack, len(parts)), make([]error, len(parts))
	var comparing errgroup.Group
	comparing.SetLimit(4)
	for i, part := range parts {
		comparing.Go(func() error {
			changes[i], troubles[i] = p.compare(ctx, s, part)
			return nil
		})
	}
	_ = comparing.Wait()
	others, err := p.compareOthers(ctx, s)
	if err := errors.Join(append(troubles, err)...); err != nil {
		return nil, err
	}
	if _, creator := s.Mappings(); creator != nil && changes[slices.Index(parts, template.ControlPlanePart)].Changes != nil {
		p.about.Warn(creator.ARN + " creates the cluster, so EKS makes it an administrator under a name of its own; its mapping has no effect")
	}
	p.warnOfNewerImages(ctx, s)
	p.warnOfLenders(s)
	p.warnOfDeadEnds(s)
	changes = slices.DeleteFunc(append(changes, others...), func(change provider.Stack) bool { return change.Changes == nil })
	rank := func(change provider.Stack) int { return min(len(change.Pool), 1) }
	slices.SortStableFunc(changes, func(a, b provider.Stack) int { return rank(a) - rank(b) })
	p.mu.Lock()
	defer p.mu.Unlock()
	p.surveyed = s
	return changes, nil
}

// inspect gathers all that templates need, and refuses what would fail or do harm.
func (p *Provider) inspect(ctx context.Context, needs provider.Needs) (*survey, error) {
	s := &survey{Cluster: template.Cluster{Cluster: p.cluster, Needs: needs, Outputs: map[string]map[string]string{}, AddonVersions: p.recall().AddonVersions}}
	var problems problem.List
	for _, step := range []func(context.Context, *survey, *problem.List) error{
		p.findStacks, p.findNetwork, p.refuseNamesake, p.findMachines, p.findCreator, p.findProfiles, p.findAddonVersions,
	} {
		if err := step(ctx, s, &problems); err != nil {
			return nil, err
		}
		if err := problems.Err(); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (p *Provider) findStacks(ctx context.Context, s *survey, problems *problem.List) (err error) {
	var foreign map[string]*stack
	if s.stacks, foreign, err = p.allStacks(ctx); err != nil {
		return err
	}
	for _, part := range s.Parts() {
		if foreign[part] != nil {
			return p.notOurs(foreign[part])
		}
	}
	for _, part := range []string{template.NetworkPart, template.ControlPlanePart} {
		if found := s.stacks[part]; found.stands() {
			// A stack shows no outputs in some of its passing states.
			s.Outputs[part] = found.outputs
			if len(found.outputs) == 0 {
				s.Outputs[part] = p.recall().Outputs[part]
			}
		}
	}
	for part := range s.stacks {
		s.HighestMember = max(s.HighestMember, memberOfPart(part))
	}
	p.checkLayout(s, problems)
	s.groups, err = p.groupsOf(ctx, s.stacks)
	return err
}

// findMachines checks that every pool's machines can be had.
func (p *Provider) findMachines(ctx context.Context, s *survey, problems *problem.List) error {
	s.Images = maps.Collect(maps.All(p.recall().Images))
	if err := p.findOfferings(ctx, s); err != nil {
		return err
	}
	for _, pool := range s.Spec.AllPools() {
		if err := p.findImage(ctx, s, pool, problems); err != nil {
			return err
		}
		s.checkPlacement(pool.At, pool.Machines, problems)
		s.checkTypes(pool, problems)
		s.checkRegistries(pool, problems)
		s.CheckTags(pool, problems)
		if g := s.groups[pool.Name]; pool.HasKarpenter() && g.Desired > 0 {
			problems.Errorf(pool.At.Field("karpenter"), "would end the group's nodes without a drain; apply count: 0 first, or give the new pool another name")
		}
	}
	if p.isEKS() {
		s.checkEKS(problems)
	} else if problems.Err() == nil {
		s.checkMembers(problems)
	}
	return nil
}

// findCreator notes who EKS will give an access entry by itself.
func (p *Provider) findCreator(ctx context.Context, s *survey, _ *problem.List) error {
	s.Creator = p.recall().Creator
	if !p.isEKS() || s.stacks[template.ControlPlanePart].stands() {
		return nil
	}
	out, err := p.api.callerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return err
	}
	caller, err := arn.Parse(sdk.ToString(out.Arn))
	if words := strings.Split(caller.Resource, "/"); words[0] == "assumed-role" {
		caller.Service, caller.Resource = "iam", "role/"+words[1]
	}
	s.Creator = caller.String()
	return err
}
