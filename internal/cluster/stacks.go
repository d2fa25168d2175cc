package cluster

import (
	"context"
	"slices"

	"slipway/internal/cluster/plan"
	"slipway/internal/provider"
	"slipway/internal/state"
	"slipway/internal/sys/diff"
)

func (p planner) survey(ctx context.Context) (err error) {
	if p.cloud != nil {
		p.stacks, err = p.cloud.Survey(ctx, p.target.cloudNeeds())
	}
	return err
}

// planStacks adds a step for each of the chosen stacks.
func (p planner) planStacks(choose func(provider.Stack) bool) {
	for _, stack := range p.stacks {
		if choose(stack) {
			p.add(plan.Step{Action: plan.Configure, Subject: "stack " + stack.Name, Disruption: plan.Reload, Changes: stack.Changes},
				func(r *run, ctx context.Context) error { return r.deploy(ctx, stack) })
		}
	}
}

func (r *run) deploy(ctx context.Context, stack provider.Stack) error {
	defer r.reporter.Done(r.Name(), "")
	return r.cloud.Deploy(ctx, stack)
}

// planFoundation adds the steps that come before all else, even on a new cluster.
func (p planner) planFoundation() {
	p.planStacks(func(s provider.Stack) bool { return s.Pool == "" && s.Op != diff.Minus })
	p.foundation = len(p.Steps)
}

func (r *run) layFoundation(ctx context.Context) error {
	for _, work := range r.work[:r.foundation] {
		if err := work(r, ctx); err != nil {
			return err
		}
	}
	if !r.IsHosted() {
		return nil
	}
	if err := r.update(func(record *state.Record) { record.Founded, record.Kubernetes = true, r.target.Kubernetes }); err != nil {
		return err
	}
	return r.connect(ctx)
}

// newStackOf returns the stack of a pool that has none yet.
func (ch *Change) newStackOf(pool string) (provider.Stack, bool) {
	i := slices.IndexFunc(ch.stacks, func(s provider.Stack) bool { return s.Pool == pool && ch.comesWithPool(s) })
	if i < 0 {
		return provider.Stack{}, false
	}
	return ch.stacks[i], true
}

// comesWithPool tells a stack that must wait for its pool's boot record from
// one whose role may need new rights before the pool's nodes change.
func (ch *Change) comesWithPool(s provider.Stack) bool {
	return s.Op == diff.Plus || (ch.New && s.Op == diff.Tilde)
}
