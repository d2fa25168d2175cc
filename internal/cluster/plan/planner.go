package plan

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"slipway/internal/artifact"
	"slipway/internal/cluster/live"
	"slipway/internal/config"
	"slipway/internal/config/compile"
	"slipway/internal/effect"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/provider"
	"slipway/internal/state"
	"slipway/internal/sys/diff"
)

// planner works one Plan out.
type planner struct {
	*Plan
	target *config.Target
	seen   *live.Cluster
	// restore is nil for any other command. named is the node that a node command is for, if it is for one.
	restore *Restore
	named   string
	// applied is set for a rotation: the last apply's pools, with the keys from before.
	applied *config.Target
	// stage is that of the steps being added.
	stage Stage
	// committed holds how nodes are once the steps that no failure takes back have run.
	committed map[string]protocol.Observation
}

func newPlanner(kind state.Kind, command string, target *config.Target, seen *live.Cluster) *planner {
	plan := &Plan{Cluster: seen.Record.Name, New: !seen.Record.Founded, Steps: []Step{}, Needs: map[string]map[string]artifact.Key{},
		Operation: state.Operation{Kind: kind, Command: command, Phase: state.Changing}, Routine: map[Stage][]Work{}}
	return &planner{Plan: plan, target: target, seen: seen, committed: map[string]protocol.Observation{}}
}

// Make returns the steps that take a cluster, as it was seen, to a target.
func Make(target *config.Target, seen *live.Cluster) (*Plan, error) {
	p := newPlanner(state.Apply, "apply", target, seen)
	p.planAgents()
	if p.Partial {
		return p.Plan, p.refuse()
	}
	return p.plan()
}

// planAgents makes a plan that does nothing else: with no agent, nothing is known of a node that may be at work.
func (p *planner) planAgents() {
	step := Step{Action: Configure, Subject: "missing agents"}
	for _, n := range p.seen.Nodes {
		// A group's new machine has its identity a moment before it has its agent.
		if n.Phase == live.AgentMissing && (n.Object != nil || !p.launcherOf(n.Pool).isOnItsWay(Node{Node: n})) {
			p.Nodes, step.Nodes = append(p.Nodes, Node{Node: n, Stays: true}), append(step.Nodes, n.Name)
			step.Changes = append(step.Changes, effect.Effect{Op: diff.Plus, What: "the agent of " + n.Name, Note: "is missing, and comes back"})
		}
	}
	if step.Nodes != nil {
		p.Partial, p.Operation, p.stage = true, state.Operation{}, Foundation
		p.add(step, RestoreAgents{Nodes: step.Nodes})
	}
}

// plan adds the steps in the order in which they run.
func (p *planner) plan() (*Plan, error) {
	p.assign()
	if err := p.refuse(); err != nil {
		return nil, err
	}
	p.stage = Foundation
	p.planSeal()
	p.planDestruction()
	p.planStacks(func(s provider.Stack) bool { return s.Pool == "" && s.Op != diff.Minus && !s.NeedsNodes })
	p.planControlPlaneMachines()
	p.planEnrolment()

	p.stage = Main
	if err := p.planMain(); err != nil {
		return nil, err
	}

	p.stage = CleanUp
	p.planTidy()
	p.planLastRewrite()

	p.stage = Last
	p.planRecord()
	p.planOrders()
	p.warnOfImages()
	for _, trouble := range append(p.seen.Etcd.Troubles(), p.seen.Nodes.StoreTroubles()...) {
		p.trouble("%s", trouble)
	}
	return p.finish()
}

func (p *planner) planMain() error {
	signIn, addons, err := p.compareAddons()
	if err != nil {
		return err
	}
	// What needs the API waits for the control plane's change, if the API is down.
	apiWorks := p.New || p.seen.Access != nil
	first := len(p.Steps)
	early, late := p.removedNodes()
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
			p.launcherOf(pool.Name).planMachines(pool)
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
			p.launcherOf(pool.Name).planMachines(pool)
		}
	}
	p.planMarks()
	p.planCoreAddons()
	p.planStacks(func(s provider.Stack) bool { return s.NeedsNodes && s.Op != diff.Minus })
	p.planObjects("add-ons", addons)
	if p.restore == nil {
		p.planRemovals(late)
		p.planStacks(func(s provider.Stack) bool { return s.Op == diff.Minus })
	} else {
		p.planAfterRestore(late)
	}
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
		if _, waits := s.Work.(ReachWorkers); waits || s.Action == Change || s.Action == Recreate {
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

// trouble is warn for something that does not work.
func (p *planner) trouble(format string, args ...any) {
	p.NeedsLook = true
	p.warn(format, args...)
}

// goal says how nodes get a Revision.
func (p *planner) goal(r *revision.Revision) Goal {
	return Goal{Revision: r, KeysOnly: p.Rotation != nil}
}

// paceOf goes by the target, and for a pool that is not in that by the last apply.
func (p *planner) paceOf(name string) Pace {
	// Nothing has run on a new cluster, unless it is from a backup.
	pace := Pace{Batch: 1, Drain: !p.New || p.restore != nil, AwaitsAPI: p.restore != nil, DrainTimeout: compile.DefaultDrainTimeout}
	if known, wasApplied := p.seen.Record.Pools[name]; wasApplied {
		pace.DrainTimeout = known.DrainTimeout
	}
	if p.target == nil {
		for _, applied := range p.seen.Applied.AllPools() {
			if applied.Name == name {
				pace.Batch, pace.Soak = applied.Rollout.MaxUnavailable.Of(len(p.members(name))), time.Duration(applied.Rollout.Soak)
			}
		}
	} else if pool := p.target.Pool(name); pool != nil {
		pace.Batch, pace.Soak, pace.DrainTimeout = pool.MaxUnavailable.Of(len(p.members(name))), pool.Soak, pool.DrainTimeout
	}
	return pace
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
