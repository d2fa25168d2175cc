package aws

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"slipway/internal/config/problem"
	"slipway/internal/node/revision"
	"slipway/internal/provider"
	"slipway/internal/provider/aws/template"
)

func memberName(cluster string, member int) string {
	return cluster + "-" + template.MachinePart(member)
}

// memberOfPart returns the member whose instance or volume a stack holds; 0 for any other stack.
func memberOfPart(part string) int {
	member, _ := strconv.Atoi(part[strings.LastIndex(part, "-")+1:])
	if part != template.MachinePart(member) && part != template.EtcdPart(member) {
		return 0
	}
	return member
}

func (p *Provider) memberOf(machine provider.Machine) int {
	return memberOfPart(strings.TrimPrefix(machine.Name, p.about.Name+"-"))
}

func (p *Provider) memberCount() int {
	if p.isEKS() {
		return 0
	}
	return p.pool(revision.ControlPlanePool).Size()
}

func (p *Provider) setUnfinished(name string, unfinished bool) error {
	return p.remember(func(m *memory) {
		m.Unfinished = slices.DeleteFunc(slices.Clone(m.Unfinished), func(other string) bool { return other == name })
		if unfinished {
			m.Unfinished = append(m.Unfinished, name)
		}
	})
}

// Create implements provider.Provider. It clears what an earlier try left, but for the volume.
func (p *Provider) Create(ctx context.Context, machine provider.Machine) (provider.Machine, error) {
	member, isPresent := p.memberOf(machine), p.isPresent()
	if member == 0 {
		return machine, fmt.Errorf("%s is a worker, which only its group can make", machine.Name)
	}
	list, err := p.instances(ctx)
	if err != nil {
		return machine, err
	} else if slices.ContainsFunc(list, func(i instance) bool { return i.Name == machine.Name && isPresent(i) }) {
		return machine, fmt.Errorf("%s exists already; run slipway apply again", machine.Name)
	}
	s, err := p.surveyOfMembers(ctx)
	if err != nil {
		return machine, err
	}
	if err := p.setUnfinished(machine.Name, true); err != nil {
		return machine, err
	}
	if err := p.removeInstance(ctx, member); err != nil {
		return machine, err
	}
	id, volume, err := p.launchMember(ctx, s, member, machine)
	if err != nil {
		return machine, err
	}
	made, err := p.awaitLogin(ctx, machine.Name, id)
	if err == nil {
		err = p.mountEtcd(ctx, made.Machine, volume)
	}
	if err == nil {
		err = p.setTargets(ctx, made, p.pool(machine.Pool).TargetGroupARNs, nil)
	}
	if err != nil {
		return machine, err
	}
	made.UserData = machine.UserData
	return made.Machine, p.setUnfinished(machine.Name, false)
}

// surveyOfMembers makes do with the memory when one node is replaced, for which nothing is planned.
func (p *Provider) surveyOfMembers(ctx context.Context) (*survey, error) {
	if s, err := p.survey(); err == nil {
		return s, nil
	}
	m := p.recall()
	s := &survey{Cluster: template.Cluster{Cluster: p.cluster, Images: maps.Collect(maps.All(m.Images)), Outputs: m.Outputs, Profiles: m.Profiles},
		layout: m.Layout}
	var problems problem.List
	return s, cmp.Or(p.findOfferings(ctx, s), p.findImage(ctx, s, p.pool(revision.ControlPlanePool), &problems), problems.Err())
}

func (p *Provider) launchMember(ctx context.Context, s *survey, member int, machine provider.Machine) (id, volume string, err error) {
	etcd, err := p.ensureVolume(ctx, s, member)
	if err != nil {
		return "", "", err
	}
	s.Outputs = with(s.Outputs, template.EtcdPart(member), etcd)
	zone := s.Outputs[template.ControlPlanePart][template.MemberOutput(member, "Zone")]
	t, err := s.Machine(member, s.typeIn(p.pool(revision.ControlPlanePool), zone), machine.UserData, machine.Shape)
	if err != nil {
		return "", "", err
	}
	outputs, err := p.deploy(ctx, template.MachinePart(member), t)
	return outputs[template.InstanceOutput], etcd[template.VolumeOutput], err
}

// ensureVolume leaves one that exists as it is, since its key cannot change. It returns its stack's outputs.
func (p *Provider) ensureVolume(ctx context.Context, s *survey, member int) (map[string]string, error) {
	found, err := p.mend(ctx, template.EtcdPart(member))
	if err != nil {
		return nil, err
	} else if found != nil {
		return found.outputs, nil
	}
	return p.deploy(ctx, template.EtcdPart(member), s.Etcd(member))
}

// removeInstance shuts the machine down first, or the stack would pull a mounted volume away.
func (p *Provider) removeInstance(ctx context.Context, member int) error {
	s, err := p.settle(ctx, template.MachinePart(member))
	if err != nil || s == nil {
		return err
	}
	name := memberName(p.about.Name, member)
	if err := p.terminate(ctx, name, func(i instance) bool { return i.isMember() && i.Name == name }); err != nil {
		return err
	}
	return p.removeStack(ctx, template.MachinePart(member))
}

func (p *Provider) destroyMember(ctx context.Context, member int, keepEtcd bool) error {
	if err := p.removeInstance(ctx, member); err != nil || keepEtcd {
		return err
	}
	if err := p.removeStack(ctx, template.EtcdPart(member)); err != nil || member <= p.memberCount() {
		return err
	}
	return p.releaseAddresses(ctx)
}

// releaseAddresses takes away the interfaces of the members that have left.
func (p *Provider) releaseAddresses(ctx context.Context) error {
	p.trimming.Lock()
	defer p.trimming.Unlock()
	stacks, _, err := p.allStacks(ctx)
	if err != nil {
		return err
	}
	highest := 0
	for part := range stacks {
		highest = max(highest, memberOfPart(part))
	}
	p.mu.Lock()
	hasShrunk := p.surveyed != nil && highest < p.surveyed.HighestMember
	if hasShrunk {
		p.surveyed.HighestMember = highest
	}
	p.mu.Unlock()
	if !hasShrunk {
		return nil
	}
	return p.deployPart(ctx, template.ControlPlanePart, nil)
}
