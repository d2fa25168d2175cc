package plan

import (
	"slices"

	"slipway/internal/provider"
	"slipway/internal/sys/diff"
)

// planStacks adds a step for each of the chosen stacks.
func (p *planner) planStacks(choose func(provider.Stack) bool) {
	for _, stack := range p.seen.Stacks {
		if !choose(stack) {
			continue
		}
		step := Step{Action: Configure, Subject: "stack " + stack.Name, Changes: slices.Clone(stack.Changes)}
		if stack.Restarts != "" {
			step.raise(Restart, stack.Restarts)
		}
		if stack.Destroys != "" {
			step.raise(Replace, stack.Destroys)
		}
		p.add(step, DeployStack{Stack: stack, AwaitsNode: p.New && stack.NeedsNodes && stack.Op != diff.Minus})
	}
}

// comesWithPool tells a stack that must wait for its pool's boot record from
// one whose role may need new rights before the pool's nodes change.
func (p *planner) comesWithPool(s provider.Stack) bool {
	return s.Op == diff.Plus || (p.New && s.Op == diff.Tilde)
}
