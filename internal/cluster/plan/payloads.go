package plan

import (
	"slices"

	"slipway/internal/cluster/live"
	"slipway/internal/config/compile"
	"slipway/internal/effect"
	"slipway/internal/node/revision"
	"slipway/internal/state"
	"slipway/internal/sys/diff"
)

func (p *planner) stored(pool, id string) (live.Payload, bool) {
	i := slices.IndexFunc(p.seen.Payloads, func(stored live.Payload) bool { return stored.Pool == pool && stored.ID == id })
	if i < 0 {
		return live.Payload{}, false
	}
	return p.seen.Payloads[i], true
}

// nameOf leaves the ID out for a cluster that has no state: it depends on a key that apply has yet to make.
func (p *planner) nameOf(r *revision.Revision) string {
	if !p.seen.Exists {
		return "the Revision of " + r.Pool
	}
	return onRevision("", r.Pool, r.ID).What
}

func onRevision(op diff.Op, pool, id string) effect.Effect {
	return effect.On(effect.Revision, op, pool+"-"+id, "")
}

// lineFor is onRevision with the words of nameOf.
func (p *planner) lineFor(op diff.Op, r *revision.Revision, note string) effect.Effect {
	if !p.seen.Exists {
		return effect.Effect{Op: op, Kind: effect.Revision, What: p.nameOf(r), Note: note}
	}
	return effect.On(effect.Revision, op, r.Pool+"-"+r.ID, note)
}

// storing returns the line for a Revision that is not stored yet.
func (p *planner) storing(r *revision.Revision) []effect.Effect {
	if _, exists := p.stored(r.Pool, r.ID); exists {
		return nil
	}
	return []effect.Effect{p.lineFor(diff.Plus, r, "is stored for the pool")}
}

// planTidy goes with any change to nodes. Alone, it is only worth an apply if a
// pool lacks what it needs, or an old secret is still stored.
func (p *planner) planTidy() {
	var lines []effect.Effect
	for i := range p.target.Pools {
		lines = append(lines, p.comparePayload(&p.target.Pools[i])...)
	}
	touchesNodes := slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Action != Configure && s.Action != Mark }) ||
		Has[LaunchNodes](p.Plan) || Has[DeployStack](p.Plan)
	isDue := lines != nil || touchesNodes || p.seen.Record.HasReached(state.MakingMachines)
	obsolete := slices.Clone(p.seen.Payloads)
	for _, step := range p.Steps {
		if work, ok := step.Work.(ChangeNodes); ok && p.storing(work.Goal.Revision) != nil {
			obsolete = append(obsolete, live.Payload{Pool: work.Goal.Pool, ID: work.Goal.ID, Revision: work.Goal.Revision})
		}
	}
	for _, stored := range obsolete {
		if pool := p.target.Pool(stored.Pool); pool == nil || pool.Revision.ID != stored.ID {
			lines = append(lines, onRevision(diff.Minus, stored.Pool, stored.ID))
			isDue = isDue || pool == nil || holdsOldSecret(stored.Revision, pool.Revision)
		}
	}
	if p.seen.Payloads == nil && p.seen.Exists {
		lines = append(lines, effect.Effect{Op: diff.Minus, What: "every other stored Revision", Note: "they cannot be listed now"})
	}
	switch {
	case !isDue:
	case p.seen.BootStore:
		p.configure("boot store", TidyBootStore{KeysOnly: p.Rotation != nil}, append(lines,
			effect.Effect{Op: diff.Tilde, What: "boot records", Note: "and programs, images and host keys that none needs are removed"})...)
	case lines != nil:
		p.configure("stored Revisions", TidySecrets{}, lines...)
	case Has[ChangeNodes](p.Plan):
		// A change in place goes on when its Revision cannot be stored.
		p.configure("stored Revisions", TidySecrets{}, effect.Effect{Op: diff.Tilde, What: "each pool's Revision", Note: "is stored, if that failed before"})
	}
}

// comparePayload returns what must be done for a pool to have its Revision, beyond what its change in place does.
func (p *planner) comparePayload(pool *compile.Pool) []effect.Effect {
	isChanged := slices.ContainsFunc(p.Steps, func(s Step) bool {
		work, ok := s.Work.(ChangeNodes)
		return ok && work.Goal.ID == pool.Revision.ID
	})
	stored, exists := p.stored(pool.Name, pool.Revision.ID)
	line := p.lineFor(diff.Tilde, pool.Revision, "")
	switch {
	case !exists && isChanged:
		return nil
	case !exists:
		return p.storing(pool.Revision)
	case stored.Revision == nil:
		line.Note = "is damaged or not signed, and is stored again"
	case revision.Hash(stored.Revision) != revision.Hash(pool.Revision):
		line.Note = "has a changed value, for new nodes only"
	case p.seen.BootStore && p.bootDiffers(pool) && !p.seen.IsGrouped(pool.Name):
		line.Note = "is what new nodes get"
	case !p.seen.BootStore && !slices.Equal(stored.Readers, slices.Sorted(slices.Values(Names(p.members(pool.Name))))):
		line.Note = "may be read by the pool's nodes, and by no others"
	default:
		return nil
	}
	return []effect.Effect{line}
}

// holdsOldSecret takes a Revision that cannot be read to hold one.
func holdsOldSecret(old, current *revision.Revision) bool {
	return old == nil || slices.ContainsFunc(old.Files, func(file revision.File) bool {
		kept, _ := current.File(file.Path)
		return file.Secret && !slices.Equal(kept.Content, file.Content)
	})
}
