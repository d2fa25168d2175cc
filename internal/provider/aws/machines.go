package aws

import (
	"context"
	"maps"
	"slices"

	"slipway/internal/config/spec"
	"slipway/internal/node/revision"
	"slipway/internal/node/shape"
	"slipway/internal/provider"
	"slipway/internal/provider/aws/template"
)

// pool returns one of the spec's, or the zero value.
func (p *Provider) pool(name string) spec.Pool {
	for _, pool := range p.cluster.Spec.AllPools() {
		if pool.Name == name {
			return pool
		}
	}
	return spec.Pool{}
}

// isPresent leaves out a member whose Create did not finish, so that the next apply makes it again.
func (p *Provider) isPresent() func(instance) bool {
	unfinished := p.recall().Unfinished
	return func(i instance) bool { return !i.isLeaving() && !slices.Contains(unfinished, i.Name) }
}

// List implements provider.Provider. A machine of Karpenter's has no shape.
func (p *Provider) List(ctx context.Context) ([]provider.Machine, error) {
	list, err := p.instances(ctx)
	var machines []provider.Machine
	for _, i := range where(list, p.isPresent()) {
		i.EndsAtStop = p.isEKS() || i.cannotStop()
		machines = append(machines, i.Machine)
	}
	return machines, err
}

// Assign implements provider.Provider. A worker pool has only machines that exist, since its group names new ones.
func (p *Provider) Assign(ctx context.Context, name string, size int, _ []string) ([]provider.Machine, error) {
	s, err := p.survey()
	if err != nil {
		return nil, err
	}
	pool, isPresent := p.pool(name), p.isPresent()
	list, err := p.recent(ctx, func(instance) bool { return true })
	list = where(list, func(i instance) bool { return i.Pool == name && isPresent(i) && i.isUngrouped() == pool.HasKarpenter() })
	// One that its group is taking away does not count, or its successor would have to go.
	list = where(list, func(i instance) bool { return !slices.Contains(s.groups[name].leaving, i.id) })
	var machines []provider.Machine
	if name == revision.ControlPlanePool {
		for n := 1; n <= size; n++ {
			machine := provider.Machine{Name: memberName(p.about.Name, n), Pool: name,
				Address: s.Outputs[template.ControlPlanePart][template.MemberOutput(n, "Address")]}
			if i := slices.IndexFunc(list, func(i instance) bool { return i.Name == machine.Name }); i >= 0 {
				machine = list[i].Machine
			}
			machine.Arch, machine.Shape = pool.Arch(), s.wantedShape(pool, machine.Shape)
			machines = append(machines, machine)
		}
		return machines, err
	}
	for _, i := range list {
		if !pool.HasKarpenter() {
			i.Shape = s.wantedShape(pool, i.Shape)
		}
		// Which of a surge's machines go is for the plan to say.
		if pool.HasKarpenter() || pool.Rollout.MaxSurge != "" || len(machines) < pool.Most() {
			machines = append(machines, i.Machine)
		}
	}
	return machines, err
}

// wantedShape lets a machine keep its type and its subnet while they are among the pool's.
func (s *survey) wantedShape(pool spec.Pool, has map[string]string) map[string]string {
	values := template.Shape(pool)
	maps.Copy(values, s.Needs.Pools[pool.Name].Shape)
	values[shape.Image] = s.Images[s.ImageKey(pool)].ID
	choose := func(key string, allowed []string) {
		values[key] = listOf(allowed)
		if slices.Contains(allowed, has[key]) {
			values[key] = has[key]
		}
	}
	choose(shape.InstanceType, pool.Types())
	if pool.Name != revision.ControlPlanePool {
		var subnets []string
		for _, subnet := range s.SubnetsOf(pool.Machines) {
			subnets = append(subnets, subnet.ID)
		}
		choose(shape.Subnet, subnets)
	}
	return values
}

// Destroy implements provider.Provider.
func (p *Provider) Destroy(ctx context.Context, machine provider.Machine, how provider.Removal) error {
	if member := p.memberOf(machine); member > 0 {
		return p.destroyMember(ctx, member, how.KeepEtcd)
	}
	isIt := func(i instance) bool { return i.id == idOf(machine) }
	list, err := p.instances(ctx)
	list = where(list, isIt)
	if err != nil || len(list) == 0 || list[0].isLeaving() {
		return err
	}
	if list[0].isUngrouped() {
		return p.terminate(ctx, machine.Name, isIt)
	}
	if err := p.leaveGroup(ctx, list[0], how.Shrink); err != nil {
		return err
	}
	// The group first takes it out of its target groups. It is drained already, or cannot be.
	return p.awaitEnd(ctx, machine.Name+" to terminate", func(i instance) bool { return isIt(i) && !i.isLeaving() })
}
