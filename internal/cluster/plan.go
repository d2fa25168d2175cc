package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"slipway/internal/artifact"
	"slipway/internal/cluster/plan"
	"slipway/internal/config/compile"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/provider"
	"slipway/internal/sys/diff"
)

// Change is a plan, with all that it takes to run it.
type Change struct {
	plan.Plan
	// Allowed is the user's limit on disruption, if there is one.
	Allowed plan.Disruption
	// Skip names the checks that the user leaves out.
	Skip     []string
	target   *Target
	observed *observed
	supply   *supply
	// work holds what runs each of the plan's steps.
	work []func(*run, context.Context) error
	// members holds the nodes that each pool is to have.
	members map[string][]*node
	// needs is what some node lacks, by architecture and path.
	needs map[string]map[string]artifact.Key
	// stacks are those that must change, and foundation counts the steps that come before any machine.
	stacks     []provider.Stack
	foundation int
	// earlierBoots holds what each group's new nodes got before the change.
	earlierBoots map[string]protocol.Boot
	warning      sync.Mutex
}

func (ch *Change) add(step plan.Step, work func(*run, context.Context) error) {
	step.Settle()
	ch.Steps, ch.work = append(ch.Steps, step), append(ch.work, work)
}

func (ch *Change) warn(format string, args ...any) {
	ch.warning.Lock()
	defer ch.warning.Unlock()
	ch.Warnings = append(ch.Warnings, fmt.Sprintf(format, args...))
}

// Plan compares the target with what is really there.
func (c *Cluster) Plan(ctx context.Context, target *Target) (*Change, error) {
	if c.record.Restoring {
		return nil, errors.New("a restore of this cluster was interrupted; run slipway restore again")
	}
	if err := c.checkFixedFields(target); err != nil {
		return nil, err
	}
	o, err := c.settled(ctx)
	if err != nil {
		return nil, err
	}
	if (c.cloud != nil && c.cloud.Stopped()) || (len(o.nodes) > 0 && len(o.where(func(n *node) bool { return n.Running })) == 0 && c.cloud == nil) {
		return nil, fmt.Errorf("the cluster %s is stopped; run slipway start", c.Name())
	}
	return c.planFor(ctx, target, o)
}

func (c *Cluster) planFor(ctx context.Context, target *Target, o *observed) (*Change, error) {
	if err := c.checkVersion(target, o); err != nil {
		return nil, err
	}
	supply, err := c.newSupply(target.Kubernetes, target.Bundle, target.Spec.Registry.URL == "")
	if err != nil {
		return nil, err
	}
	p := planner{c, &Change{Plan: plan.Plan{Cluster: c.Name(), New: !c.record.Founded, Steps: []plan.Step{}},
		target: target, observed: o, supply: supply, members: map[string][]*node{}, needs: map[string]map[string]artifact.Key{},
		earlierBoots: map[string]protocol.Boot{}}}
	for _, part := range []func(context.Context) error{p.survey, p.assign, p.checkEncryption, p.planSteps, p.checkSupplies} {
		if err := part(ctx); err != nil {
			return nil, err
		}
	}
	return p.Change, nil
}

// planSteps adds the steps in the order in which they run.
func (p planner) planSteps(ctx context.Context) error {
	target := p.target
	objects, err := p.compareObjects(ctx)
	if err != nil {
		return err
	}
	early, late := p.leavers()
	p.planFoundation()
	p.planSnapshot()
	p.planObjects("sign-in", objects.own)
	if err := p.planMappings(ctx); err != nil {
		return err
	}
	p.planRemovals(early)
	p.planStacks(func(s provider.Stack) bool { return s.Pool != "" && s.Op != diff.Minus && !p.comesWithPool(s) })
	for i := range target.Pools {
		if err := p.planPool(ctx, &target.Pools[i]); err != nil {
			return err
		}
		if target.Pools[i].Revision.IsControlPlane() && p.isUpgrade() {
			p.planReplacements(&target.Pools[i]) // No worker may get ahead of the control plane.
		}
	}
	for i := range target.Pools {
		if err := p.planMachines(ctx, &target.Pools[i]); err != nil {
			return err
		}
	}
	p.planMarks()
	p.planCoreAddons()
	p.planObjects("add-ons", objects.users)
	p.planRemovals(late)
	p.planStacks(func(s provider.Stack) bool { return s.Op == diff.Minus })
	p.planSettings()
	return nil
}

func (p planner) planMachines(ctx context.Context, pool *compile.Pool) error {
	if p.isGrouped(pool.Name) {
		err := p.planGroup(ctx, pool)
		p.planReplacements(pool)
		return err
	}
	if !pool.Revision.IsControlPlane() || !p.isUpgrade() {
		p.planReplacements(pool)
	}
	p.planAdditions(pool)
	return nil
}

// batchOf is how many of a pool's nodes are worked on at once, after the first.
func (ch *Change) batchOf(pool *compile.Pool) int {
	return pool.MaxUnavailable.Of(len(ch.members[pool.Name]))
}

// planner works a Change out.
type planner struct {
	*Cluster
	*Change
}

func (p planner) isUpgrade() bool {
	inForce := p.observed.versionsInForce()
	return len(inForce) > 0 && inForce[0] != p.target.Kubernetes
}

func (p planner) assign(ctx context.Context) error {
	var troubles []error
	for _, pool := range p.target.Pools {
		machines, err := p.provider.Assign(ctx, pool.Name, pool.Size, pool.Hosts)
		troubles = append(troubles, err)
		for _, wanted := range machines {
			wanted.UserData, wanted.Shape = pool.UserData, merged(wanted.Shape, pool.Shape)
			n := p.observed.find(wanted.Name)
			switch {
			case n == nil && p.isGrouped(pool.Name):
				n = &node{Machine: wanted, unreachable: errors.New("it has just been launched"), seen: protocol.Observation{Revision: &revision.Revision{}}}
			case n == nil:
				n = &node{Machine: wanted, absent: true, seen: protocol.Observation{Revision: &revision.Revision{}}}
			case n.unreachable != nil && !p.isOnItsWay(n):
				p.Unreachable = append(p.Unreachable, plan.Unreachable{Node: n.Name, Cause: n.unreachable.Error()})
			}
			n.wanted = wanted
			if pool.Karpenter {
				n.wanted.Shape = n.Shape // Karpenter replaces its own nodes.
			}
			p.members[pool.Name] = append(p.members[pool.Name], n)
		}
	}
	return errors.Join(append(troubles, p.checkMachines())...)
}

func merged(a, b map[string]string) map[string]string {
	both := maps.Collect(maps.All(a))
	maps.Copy(both, b)
	return both
}

// misfits names what differs between the machine and the one wanted.
func (n *node) misfits() []string {
	var names []string
	for name := range merged(n.Shape, n.wanted.Shape) {
		if n.Shape[name] != n.wanted.Shape[name] && (n.unreachable == nil || n.ID != "") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (p planner) membersWhere(pool *compile.Pool, keep func(*node) bool) []*node {
	return slices.DeleteFunc(slices.Clone(p.members[pool.Name]), func(n *node) bool { return !keep(n) })
}

func (ch *Change) need(n *node, r *revision.Revision, has []string) map[string]artifact.Key {
	needs := ch.supply.needs(r, n.Arch, has)
	if ch.needs[n.Arch] == nil {
		ch.needs[n.Arch] = map[string]artifact.Key{}
	}
	maps.Copy(ch.needs[n.Arch], needs)
	return needs
}

// checkSupplies finds what the bundle or the registry lacks, before any change.
func (p planner) checkSupplies(ctx context.Context) error {
	bundle := p.target.Bundle
	for arch, needs := range p.needs {
		if _, err := p.supply.agent(ctx, arch); err != nil {
			return err
		}
		if bundle != nil {
			if _, err := p.supply.gather(ctx, needs); err != nil {
				return err
			}
		}
	}
	if len(p.Steps) == 0 || bundle == nil || !p.supply.preload {
		return nil
	}
	for _, image := range p.target.Images.List() {
		if !slices.ContainsFunc(bundle.Files, func(e artifact.Entry) bool { return e.Name == image }) && bundle.Kubernetes == p.target.Kubernetes {
			p.warn("%s is not in the bundle; nodes will pull it, unless slipway images load has put it there", image)
		}
	}
	return nil
}

func (p planner) planSettings() {
	step := plan.Step{Action: plan.Configure, Subject: "state", Disruption: plan.Reload}
	if protected := p.target.Spec.DeletionProtection; protected != p.applied.DeletionProtection {
		step.Changes = append(step.Changes, diff.Line{Op: diff.Tilde, What: "deletionProtection", Note: fmt.Sprint(protected)})
	}
	if p.record.Unfinished && len(p.Steps) == 0 {
		step.Changes = append(step.Changes, diff.Line{Op: diff.Tilde, What: "the last apply", Note: "was interrupted, and is finished"})
	}
	if step.Changes != nil {
		p.add(step, func(*run, context.Context) error { return nil }) // The end of every apply records the spec.
	}
}
