package plan

import (
	"slices"

	"slipway/internal/cluster/live"
	"slipway/internal/config/builtin"
	"slipway/internal/config/compile"
	"slipway/internal/config/resolve"
	"slipway/internal/node/kubeobj"
	"slipway/internal/sys/diff"
)

// round is a Round, with its lines.
type round struct {
	hooks   []resolve.Manifest
	phase   string
	changes []objectChange
}

func (p *planner) planObjects(subject string, changes []objectChange) {
	if len(changes) == 0 {
		return
	}
	// A restore brings back a cluster as it was, well or not.
	step, work := Step{Action: Configure, Subject: subject}, ApplyObjects{Subject: subject, Installs: p.New, Waits: p.restore == nil}
	for _, r := range p.inRounds(changes) {
		planned := Round{Hooks: r.hooks}
		for _, hook := range r.hooks {
			line := onObject(diff.Plus, hook.Object)
			line.Note, line.OneWay = r.phase+" hook", kubeobj.RunsToItsEnd(hook.Object)
			step.Changes = append(step.Changes, line)
		}
		for _, change := range r.changes {
			step.include(change)
			planned.include(change)
			work.MayLose = append(work.MayLose, change.seen.TakesAlong...)
		}
		work.Rounds = append(work.Rounds, planned)
	}
	for i := range p.target.Pools {
		p.launcherOf(p.target.Pools[i].Name).includeDrift(&step, &p.target.Pools[i], changes)
	}
	p.add(step, work)
}

func (r *Round) include(change objectChange) {
	manifest := change.seen.Manifest
	switch {
	case change.line.Op == diff.Minus:
		manifest.Last = change.waits
		r.Prune = append(r.Prune, manifest)
	case change.seen.TakesAlong != nil:
		manifest.Last = true
		r.Apply, r.Shrink = append(r.Apply, unshrunk(change.seen)), append(r.Shrink, manifest)
	default:
		r.Apply = append(r.Apply, manifest)
	}
}

// inRounds cuts the spec's list of add-ons at each hook. With none, all change in one round.
func (p *planner) inRounds(changes []objectChange) []round {
	// The first round is only for what must work before any pod is made.
	rounds, roundOf := []round{{}, {}}, map[string]int{}
	for _, addon := range p.target.Declared {
		chart, _ := p.target.Chart(addon.Name)
		if !slices.ContainsFunc(changes, func(change objectChange) bool { return change.seen.Addon == addon.Name }) {
			continue
		}
		addHooks := func(when string) {
			if due := chart.Due(when); len(due) > 0 {
				rounds = append(rounds, round{hooks: due, phase: when + "-" + string(chart.Event)}, round{})
			}
		}
		addHooks("pre")
		roundOf[addon.Name] = len(rounds) - 1
		addHooks("post")
	}
	last := len(rounds) - 1
	rounds = append(rounds, round{})
	for _, change := range changes {
		at, isOfSpec := roundOf[change.seen.Addon]
		at = max(at, 1)
		switch kind := change.seen.Object.GetKind(); {
		case change.seen.Addon == live.ProxyAddon:
			at = last + 1 // It serves until its replacement is ready.
		case change.seen.Addon == builtin.PodIdentity && change.line.Op != diff.Minus:
			at = 0
		case change.line.Op == diff.Minus && !isOfSpec:
			at = last
		case change.line.Op != diff.Minus && (kind == "Namespace" || kind == "CustomResourceDefinition"):
			at = 1 // Hooks may need them.
		case change.seen.Addon == compile.KarpenterAddon:
			at = last
		}
		rounds[at].changes = append(rounds[at].changes, change)
	}
	return slices.DeleteFunc(rounds, func(r round) bool { return len(r.hooks)+len(r.changes) == 0 })
}
