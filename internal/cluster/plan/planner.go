package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"slipway/internal/effect"

	"slipway/internal/artifact"
	"slipway/internal/cluster/live"
	"slipway/internal/config"
	"slipway/internal/config/compile"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/provider"
	"slipway/internal/sys/diff"
)

// planner works one Plan out.
type planner struct {
	*Plan
	target *config.Target
	seen   *live.Cluster
	// stage is that of the steps being added.
	stage Stage
	// committed holds how nodes are once the steps that no failure takes back have run.
	committed map[string]protocol.Observation
}

func newPlanner(target *config.Target, seen *live.Cluster) *planner {
	return &planner{target: target, seen: seen, committed: map[string]protocol.Observation{},
		Plan: &Plan{Cluster: seen.Record.Name, New: !seen.Record.Founded, Steps: []Step{}, Needs: map[string]map[string]artifact.Key{}}}
}

// Make returns the steps that take a cluster, as it was seen, to a target.
func Make(target *config.Target, seen *live.Cluster) (*Plan, error) {
	return newPlanner(target, seen).plan(nil)
}

// plan adds the steps in the order in which they run.
func (p *planner) plan(restore *Restore) (*Plan, error) {
	p.assign()
	if err := errors.Join(p.refuseMachines(), p.refuseEncryption(), p.refuseSwitch(), p.refuseOrphans()); err != nil {
		return nil, err
	}
	p.stage = Foundation
	p.planSeal()
	p.planDestruction(restore)
	p.planStacks(func(s provider.Stack) bool { return s.Pool == "" && s.Op != diff.Minus && !s.NeedsNodes })
	p.planControlPlaneMachines()
	p.planEnrolment(restore)

	p.stage = Main
	if err := p.planMain(restore); err != nil {
		return nil, err
	}

	p.stage = CleanUp
	p.planTidy()
	p.planLastRewrite(restore)

	p.stage = Last
	p.planRecord()
	p.planOrders()
	p.warnOfImages()
	return p.Plan, nil
}

func (p *planner) planMain(restore *Restore) error {
	signIn, addons, err := p.compareAddons()
	if err != nil {
		return err
	}
	// What needs the API waits for the control plane's change, if the API is down.
	apiWorks := p.New || p.seen.Access != nil
	first, early, late := len(p.Steps), p.leavers(true), p.leavers(false)
	p.planSnapshot()
	if apiWorks {
		p.planAccess()
		p.planObjects("sign-in", signIn) // Nodes need these before they change.
	} else {
		addons = slices.Concat(signIn, addons)
	}
	if err := p.planAWSAuth(); err != nil {
		return err
	}
	p.planUncordon()
	p.planSwitch()
	p.planRemovals(early)
	p.planStacks(func(s provider.Stack) bool { return s.Pool != "" && s.Op != diff.Minus && !p.comesWithPool(s) })
	for i := range p.target.Pools {
		pool := &p.target.Pools[i]
		p.planChanges(pool)
		if p.goesAhead(pool) {
			p.planMachines(pool)
		}
		if pool.Revision.IsControlPlane() && !apiWorks {
			apiWorks = true
			p.planAccess()
		}
	}
	if !apiWorks {
		p.planAccess()
	}
	// New machines come after every change in place, so they get only what a canary has passed.
	for i := range p.target.Pools {
		if pool := &p.target.Pools[i]; !p.goesAhead(pool) {
			p.planMachines(pool)
		}
	}
	p.planMarks()
	p.planCoreAddons()
	p.planStacks(func(s provider.Stack) bool { return s.NeedsNodes && s.Op != diff.Minus })
	p.planObjects("add-ons", addons)
	p.planRemovals(late)
	p.planStacks(func(s provider.Stack) bool { return s.Op == diff.Minus })
	p.planStaleNodes(restore)
	if p.New {
		runTogether(p.Steps[first:])
	}
	return nil
}

// goesAhead is true of the control plane in an upgrade: no worker may be newer than any of its nodes.
func (p *planner) goesAhead(pool *compile.Pool) bool {
	inForce := p.seen.Nodes.Versions()
	return pool.Revision.IsControlPlane() && len(inForce) > 0 && inForce[0] != p.target.Kubernetes
}

// runTogether leaves nodes that outlived a restore until last, when their checks can tell something.
func runTogether(steps []Step) {
	rank := func(s Step) int {
		if s.Action == Change || s.Action == Recreate {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(steps, func(a, b Step) int { return rank(a) - rank(b) })
	for i := range steps {
		steps[i].Together = rank(steps[i]) == 0
	}
}

func (p *planner) add(step Step, work Work) {
	step.Kind, step.Work, step.Stage = work.kind(), work, p.stage
	step.raise(Reload, step.Reason)
	step.settle()
	p.Steps = append(p.Steps, step)
}

// configure adds a step that is about no node, and stops nothing.
func (p *planner) configure(subject string, work Work, lines ...effect.Effect) {
	p.add(Step{Action: Configure, Subject: subject, Changes: lines}, work)
}

func (p *planner) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(p.Warnings, warning) {
		p.Warnings = append(p.Warnings, warning)
	}
}

// need notes, and returns, what a Revision needs and a store lacks.
func (p *planner) need(r *revision.Revision, arch string, has []string) map[string]artifact.Key {
	needs := p.target.Needs(r, arch, has)
	if p.Needs[arch] == nil {
		p.Needs[arch] = map[string]artifact.Key{}
	}
	maps.Copy(p.Needs[arch], needs)
	return needs
}

// needWholeStore asks for what every pool needs, so that one node image serves all.
func (p *planner) needWholeStore(arch string) {
	for _, pool := range p.target.Pools {
		p.need(pool.Revision, arch, nil)
	}
}

func (p *planner) warnOfImages() {
	bundle := p.target.Bundle
	if len(p.Steps) == 0 || bundle == nil || !p.target.Preloads() || bundle.Kubernetes != p.target.Kubernetes {
		return
	}
	for _, image := range p.target.Images.List() {
		if !slices.ContainsFunc(bundle.Files, func(e artifact.Entry) bool { return e.Name == image }) {
			p.warn("%s is not in the bundle; nodes will pull it, unless slipway images load has put it there", image)
		}
	}
}
